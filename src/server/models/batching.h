#ifndef INFER_SRC_SERVER_MODELS_BATCHING_H_
#define INFER_SRC_SERVER_MODELS_BATCHING_H_

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace infer::server {

// What a BatchingParameters asks for. The defaults are TensorFlow Serving's.
struct Batching {
  int64_t request_rows = 1000;  // A request with more is refused.
  int64_t batch_rows = 1000;    // One with more runs alone.
  std::chrono::microseconds wait{0};
  int64_t queued_batches = 10;
  int64_t running_batches = 1 << 20;  // Of one signature; the CPU budget bounds them too.
};

absl::StatusOr<Batching> ReadBatching(const std::string& path);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_BATCHING_H_
