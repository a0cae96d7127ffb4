#include "kernels/interruption.h"

namespace infer {

absl::Status StopRequests::Check() const {
  if (cancelled.load(std::memory_order_relaxed) ||
      (callers_flag != nullptr && callers_flag->load(std::memory_order_relaxed)))
    return absl::CancelledError("the Run was cancelled");
  if (deadline && std::chrono::steady_clock::now() >= *deadline) {
    return absl::DeadlineExceededError("the Run passed its deadline");
  }
  return absl::OkStatus();
}

void Interruption::Look() {
  // Often enough for an estimate that is a hundred times too low, as with misses of the cache.
  constexpr int64_t kCyclesBetweenLooks = 200'000;
  cycles_left_ = kCyclesBetweenLooks;
  if (requests_ != nullptr && !requests_->Check().ok()) throw Stopped();
}

}  // namespace infer
