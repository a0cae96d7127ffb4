#ifndef INFER_SRC_SERVER_WORK_BYTE_BUDGET_H_
#define INFER_SRC_SERVER_WORK_BYTE_BUDGET_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "base/errors.h"

namespace infer::server {

// Bounds the memory of all the requests that have begun and are not yet answered. The count guards
// no data, so it needs no ordering.
class ByteBudget {
 public:
  // One request's share, which one thread at a time may change.
  class Lease {
   public:
    explicit Lease(ByteBudget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    ~Lease() { Set(0); }

    absl::Status Grow(int64_t bytes) {
      const int64_t held = budget_.held_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
      bytes_ += bytes;
      if (bytes == 0 || held <= budget_.most_) return absl::OkStatus();
      const bool could_fit = bytes_ <= budget_.most_;
      Set(bytes_ - bytes);
      if (!could_fit)
        return Exhausted("the request takes more than --max_pending_bytes, which is ",
                         budget_.most_);
      return MakeError(
          absl::StatusCode::kUnavailable,
          {"the server holds --max_pending_bytes of requests, which is ", budget_.most_});
    }
    int64_t bytes() const { return bytes_; }
    // Past the bound too, for memory that is there already.
    void Set(int64_t bytes) {
      budget_.held_.fetch_add(bytes - std::exchange(bytes_, bytes), std::memory_order_relaxed);
    }

   private:
    ByteBudget& budget_;
    int64_t bytes_ = 0;
  };

  explicit ByteBudget(int64_t most) : most_(most) {}
  int64_t held() const { return held_.load(std::memory_order_relaxed); }

 private:
  const int64_t most_;
  std::atomic<int64_t> held_ = 0;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_WORK_BYTE_BUDGET_H_
