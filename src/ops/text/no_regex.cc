// In place of regex.cc, where RE2 is missing. No Regex is ever made.

#include "base/errors.h"
#include "ops/text/regex.h"

namespace infer::op {

absl::StatusOr<Regex> Regex::Compile(std::string_view /*pattern*/, bool /*longest*/) {
  return Unsupported(
      "regular expressions need RE2: build libinfer with libre2-dev installed, and do not link "
      "the static library for plug-ins");
}

// NOLINTBEGIN(readability-convert-member-functions-to-static)
bool Regex::MatchesWhole(std::string_view /*text*/) const { return false; }

std::optional<std::string_view> Regex::Find(std::string_view /*text*/, size_t /*from*/) const {
  return std::nullopt;
}

void Regex::Replace(std::string& /*text*/, std::string_view /*rewrite*/, bool /*all*/) const {}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace infer::op
