#ifndef INFER_SRC_SERVER_WORK_CALL_H_
#define INFER_SRC_SERVER_WORK_CALL_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/errors.h"
#include "server/formats/inflate.h"
#include "server/settings.h"
#include "server/work/byte_budget.h"

namespace infer::server {

struct Reply {
  std::string body;
  // These two are for HTTP.
  const char* content_type = "application/json";
  std::optional<size_t> json_bytes;  // Where binary tensors follow the JSON.
};

// A whole request, whichever port it came to.
class Call {
 public:
  explicit Call(ByteBudget& budget) : lease(budget) {}
  virtual ~Call() = default;

  // Once, from any thread.
  virtual void Answer(absl::StatusOr<Reply> reply) = 0;

  // For a body that gzip or zlib packed.
  absl::Status Unpack(int64_t most_bytes) {
    INFER_RETURN_IF_ERROR(Inflate(body, most_bytes));
    lease.Set(0);
    return lease.Grow(std::ssize(body));
  }

  std::string body;
  ByteBudget::Lease lease;
  Clock::time_point arrival;
  Clock::time_point deadline = Clock::time_point::max();
  std::atomic<bool> cancelled = false;  // Set by Scheduler::Cancel.
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_WORK_CALL_H_
