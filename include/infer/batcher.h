#ifndef INFER_BATCHER_H_
#define INFER_BATCHER_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "infer/export.h"
#include "infer/model.h"
#include "infer/session.h"
#include "infer/session_options.h"
#include "infer/tensor.h"

namespace infer {

struct BatcherOptions {
  // The most rows, along axis 0, that run together.
  int64_t max_batch = 16;
  // How long a request waits for others while its batch is not full. At most a day.
  std::chrono::microseconds max_wait{1000};
  // The most requests that may wait, apart from those that are running.
  int64_t max_queue = 1024;
  // For the one session that runs the batches. `carry` and `realtime` are refused.
  SessionOptions session;
};

// Counts since Create.
struct BatcherStats {
  int64_t requests = 0;  // Those that were taken into a batch.
  int64_t batches = 0;
  int64_t refused = 0;  // Because the queue was full.
  int64_t waiting = 0;  // In the queue now.
};

// Runs the requests of many threads together, so that the weights are read once for all of them.
//
// It joins along axis 0, oldest first, only requests whose other dimensions match, and never pads.
// It has no thread of its own: the caller that has waited longest runs the batch. Any thread may
// call any function. A batcher that was moved from may only be assigned to or destroyed.
class INFER_API Batcher {
 public:
  // Axis 0 of every input and output must be free; LoadOptions::constants can fix an input that has
  // no such axis. Create also runs made-up rows, and refuses a model in which one changes another's
  // result. Where it can make up none, as for strings, the first batches are checked instead, and
  // if their rows mix every request runs alone.
  static absl::StatusOr<Batcher> Create(const Model& model, const BatcherOptions& options = {});

  Batcher(Batcher&& other) noexcept;
  Batcher& operator=(Batcher&& other) noexcept;
  ~Batcher();  // Calls Shutdown.

  const Model& model() const;

  // Takes one view for each of the model's inputs, in order, all with the same number of rows:
  // usually 1, and at most `max_batch`. Waits, and gives that many rows of each output, in tensors
  // that own their memory. They may differ in rounding with the size of the batch.
  //
  // A bad request fails alone. The errors of the batcher itself are kResourceExhausted, at once,
  // for a full queue; kCancelled after Shutdown; and kDeadlineExceeded. Once its batch has begun, a
  // request waits for it, and the batch stops when all its requests' deadlines have passed.
  absl::StatusOr<std::vector<Tensor>> Run(
      absl::Span<const TensorView> inputs,
      std::optional<std::chrono::steady_clock::time_point> deadline = std::nullopt);

  // For a caller with a queue of its own: runs these requests at once, in as few batches as their
  // shapes and `max_batch` allow, and gives each one's result as Run would. It waits only for a
  // batch that is running. `options` apply to each batch.
  absl::StatusOr<std::vector<absl::StatusOr<std::vector<Tensor>>>> RunTogether(
      absl::Span<const absl::Span<const TensorView>> requests, const RunOptions& options = {});

  // Cancels the running batch, the queue and all later requests, and returns when every waiting
  // caller has its answer.
  void Shutdown();

  BatcherStats stats() const;

 private:
  class Impl;

  explicit Batcher(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace infer

#endif  // INFER_BATCHER_H_
