#ifndef INFER_TESTS_SUPPORT_STATUS_H_
#define INFER_TESTS_SUPPORT_STATUS_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/errors.h"
#include "gtest/gtest.h"

namespace infer::test {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

template <typename Result>
testing::AssertionResult IsOk(const Result& result) {
  if (StatusOf(result).ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << StatusOf(result).ToString();
}

// Whether `result` is an error whose message holds every one of `parts`.
template <typename Result, typename... Parts>
testing::AssertionResult FailsWith(const Result& result, const Parts&... parts) {
  const std::string text = StatusOf(result).ToString();
  if (!StatusOf(result).ok() && ((text.find(parts) != std::string::npos) && ...)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "got " << text;
}

}  // namespace infer::test

#define ASSERT_OK(...) ASSERT_TRUE(::infer::test::IsOk(__VA_ARGS__))
#define EXPECT_OK(...) EXPECT_TRUE(::infer::test::IsOk(__VA_ARGS__))
// The parts may name the code too, as in "UNIMPLEMENTED".
#define EXPECT_ERROR(...) EXPECT_TRUE(::infer::test::FailsWith(__VA_ARGS__))
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, ...)              \
  auto INFER_PASTE(result_, __LINE__) = (__VA_ARGS__); \
  ASSERT_OK(INFER_PASTE(result_, __LINE__));           \
  target = *std::move(INFER_PASTE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // INFER_TESTS_SUPPORT_STATUS_H_
