#ifndef INFER_SRC_SERVER_WORK_INFERENCE_H_
#define INFER_SRC_SERVER_WORK_INFERENCE_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/formats/tensor_room.h"
#include "server/models/version.h"
#include "server/settings.h"
#include "server/work/call.h"

namespace infer::server {

// A request that runs a model. Each protocol derives from it, to turn the request into tasks and
// their outputs into the reply. One thread at a time uses it.
class Inference {
 public:
  // One run of one signature.
  struct Task {
    Signature* signature = nullptr;
    std::vector<Tensor> inputs;  // In the model's order.
    bool any_shape = false;      // See Signature::Run.
  };

  explicit Inference(const Settings& settings)
      : settings_(settings), room_(settings.max_tensor_bytes) {}
  virtual ~Inference() = default;

  // Makes the tasks, unless that is done. The version must last.
  absl::Status Decode(const Version& version);
  std::span<const Task> tasks() const { return {tasks_.data(), tasks_.size()}; }
  int64_t tensor_bytes() const { return room_.used(); }

  // Runs the tasks that have not yet given their outputs.
  absl::Status Run(const RunOptions& options);
  // Or takes the next one's outputs from a batch.
  absl::Status Take(std::span<const TensorView> outputs);
  // What Run spent in the model.
  Clock::duration run_time() const { return run_time_; }

  // The tf.Examples in a request that has been decoded.
  virtual int64_t examples() const { return 0; }
  virtual Reply Finish() = 0;

 protected:
  virtual absl::Status MakeTasks() = 0;
  virtual absl::Status Encode(size_t task, std::span<const TensorView> outputs) = 0;

  Task& AddTask(Signature& signature, bool any_shape);
  // Sets an input of the last task to what `read` gives, and names it in any error.
  absl::Status SetInput(std::string_view name,
                        absl::FunctionRef<absl::StatusOr<Tensor>(const PortInfo&)> read);
  // The positions of the named outputs of the last task, or of all if none is named.
  absl::StatusOr<std::vector<int>> ChooseOutputs(std::span<const std::string_view> names) const;

  const Settings& settings() const { return settings_; }
  const Version& version() const { return *version_; }
  const Model& model() const { return tasks_.back().signature->model(); }
  TensorRoom& room() { return room_; }

 private:
  const Settings& settings_;
  const Version* version_ = nullptr;
  TensorRoom room_;
  absl::InlinedVector<Task, 1> tasks_;
  size_t done_ = 0;
  Clock::duration run_time_{};
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_WORK_INFERENCE_H_
