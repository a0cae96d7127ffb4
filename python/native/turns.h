#ifndef INFER_PYTHON_NATIVE_TURNS_H_
#define INFER_PYTHON_NATIVE_TURNS_H_

#include <atomic>
#include <mutex>
#include <thread>

#include "python/native/module.h"

namespace infer::python {

// The lock with which threads take turns at a session or a decoder.
class Turns {
 public:
  // No thread waits for the lock while it holds the GIL.
  template <typename Body>
  auto Take(Body body) -> decltype(body()) {
    const WithoutGil release;
    const std::lock_guard lock(*this);
    return body();
  }

  void lock() {
    // Only this thread ever stores its own id, so no ordering is needed.
    if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id())
      Raise(absl::FailedPreconditionError("a custom op cannot use the session that is running it"));
    mutex_.lock();
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }

  void unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
};

}  // namespace infer::python

#endif  // INFER_PYTHON_NATIVE_TURNS_H_
