#include "ops/text/regex.h"

#include <re2/re2.h>

#include "base/errors.h"

namespace infer::op {

struct Regex::Compiled : RE2 {
  using RE2::RE2;
};

absl::StatusOr<Regex> Regex::Compile(std::string_view pattern, bool longest) {
  Regex regex;
  regex.pattern_ = pattern;
  regex.longest_ = longest;
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(longest);
  regex.compiled_ = std::make_shared<const Compiled>(regex.pattern_, options);
  if (regex.compiled_->ok()) return regex;
  return Invalid("'", pattern, "' is no regular expression: ", regex.compiled_->error());
}

bool Regex::MatchesWhole(std::string_view text) const {
  return RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

std::optional<std::string_view> Regex::Find(std::string_view text, size_t from) const {
  re2::StringPiece match;
  if (!compiled_->Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

void Regex::Replace(std::string& text, std::string_view rewrite, bool all) const {
  if (all) {
    RE2::GlobalReplace(&text, *compiled_, {rewrite.data(), rewrite.size()});
  } else {
    RE2::Replace(&text, *compiled_, {rewrite.data(), rewrite.size()});
  }
}

}  // namespace infer::op
