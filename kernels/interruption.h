#ifndef INFER_KERNELS_INTERRUPTION_H_
#define INFER_KERNELS_INTERRUPTION_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"

namespace infer {

// What may stop a Run.
struct StopRequests {
  std::atomic<bool> cancelled = false;  // It guards no data, so it needs no ordering.
  const std::atomic<bool>* callers_flag = nullptr;
  std::optional<std::chrono::steady_clock::time_point> deadline;

  absl::Status Check() const;
};

// Lets a Run stop inside a chunk that cannot be cut short enough, such as one sequence of an LSTM.
// Such a kernel reports its work as it goes, and is left by an exception when the Run has to stop.
class Interruption {
 public:
  // Calls `body`, which returns a Status, and gives that or the reason why it was stopped.
  template <typename Body>
  static absl::Status Watching(const StopRequests& requests, Body body) {
    const Interruption scope(requests);
    try {
      return body();
    } catch (const Stopped&) {
      return requests.Check();
    }
  }

  // This thread has done about that many more cycles' work.
  static void Report(int64_t cycles) {
    cycles_left_ -= cycles;
    if (cycles_left_ < 0) [[unlikely]]
      Look();
  }

 private:
  struct Stopped {};

  explicit Interruption(const StopRequests& requests)
      : outer_(std::exchange(requests_, &requests)) {}
  ~Interruption() { requests_ = outer_; }
  static void Look();

  // In a library that was loaded late, any other model would allocate at a thread's first use.
  [[gnu::tls_model("initial-exec")]] static inline thread_local const StopRequests* requests_ =
      nullptr;
  [[gnu::tls_model("initial-exec")]] static inline thread_local int64_t cycles_left_ = 0;

  const StopRequests* outer_;
};

}  // namespace infer

#endif  // INFER_KERNELS_INTERRUPTION_H_
