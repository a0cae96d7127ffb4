#ifndef INFER_SRC_BASE_TIMEOUT_H_
#define INFER_SRC_BASE_TIMEOUT_H_

#include <chrono>
#include <cmath>

#include "base/errors.h"
#include "infer/session.h"

namespace infer {

// For the bindings, which give a deadline in seconds from now. Infinity sets none.
inline absl::StatusOr<RunOptions> RunOptionsFor(int64_t repeat, double timeout_seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr double kCentury = 3.2e9;  // The clock overflows after three.
  if (std::isnan(timeout_seconds)) return Invalid("the timeout is not a number");
  if (timeout_seconds > kCentury) return RunOptions{repeat, std::nullopt};
  const std::chrono::duration<double> timeout(std::fmax(timeout_seconds, -1));
  return RunOptions{repeat, Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout)};
}

// For BatcherOptions::max_wait. What is out of its range stays so.
inline std::chrono::microseconds WaitOf(double seconds) {
  return std::chrono::microseconds(seconds >= 0 && seconds < 1e9 ? std::llround(seconds * 1e6)
                                                                 : -1);
}

}  // namespace infer

#endif  // INFER_SRC_BASE_TIMEOUT_H_
