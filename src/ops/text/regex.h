#ifndef INFER_SRC_OPS_TEXT_REGEX_H_
#define INFER_SRC_OPS_TEXT_REGEX_H_

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace infer::op {

// A regular expression in RE2's syntax, which takes linear time. Copies share it.
class Regex {
 public:
  // With `longest`, the longest of the matches at one place wins, as in POSIX.
  static absl::StatusOr<Regex> Compile(std::string_view pattern, bool longest = false);

  bool MatchesWhole(std::string_view text) const;
  // The first match that starts at `from` or later.
  std::optional<std::string_view> Find(std::string_view text, size_t from) const;
  // `rewrite` may name groups, as \1.
  void Replace(std::string& text, std::string_view rewrite, bool all) const;

  friend std::string ToString(const Regex& regex) {
    return (regex.longest_ ? "(?longest)" : "") + regex.pattern_;
  }

 private:
  struct Compiled;

  std::string pattern_;
  bool longest_ = false;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_TEXT_REGEX_H_
