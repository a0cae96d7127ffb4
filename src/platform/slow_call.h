#ifndef INFER_SRC_PLATFORM_SLOW_CALL_H_
#define INFER_SRC_PLATFORM_SLOW_CALL_H_

#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "base/errors.h"
#include "infer/limits.h"

namespace infer {

absl::Status CallInOwnConditions(const Limits& limits, absl::FunctionRef<void()> body);

// Guarded, for loading and preparing, which must not depend on how the host has set up its thread.
// `body` runs on this thread, but with the default rounding and no floating-point traps, with
// pthread_cancel put off, and on a stack that is deep enough for `limits.max_nesting`.
template <typename Body>
auto SlowCall(const Limits& limits, Body&& body) -> decltype(body()) {
  std::optional<decltype(body())> result;
  INFER_RETURN_IF_ERROR(Guarded([&] {
    return CallInOwnConditions(limits, [&] { result.emplace(Guarded(std::forward<Body>(body))); });
  }));
  return *std::move(result);
}

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_SLOW_CALL_H_
