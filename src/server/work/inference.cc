#include "server/work/inference.h"

#include <algorithm>
#include <numeric>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"

namespace infer::server {
namespace {

// Even a tensor with no elements may have any number of empty lists in JSON.
absl::Status ChargeOutput(const TensorView& output, TensorRoom& room) {
  if (output.size == 0) {
    const auto first_zero = std::ranges::find(output.shape, 0);
    return room.Charge(Count({output.shape.begin(), first_zero}));
  }
  INFER_RETURN_IF_ERROR(
      room.Charge(static_cast<int64_t>(output.size), static_cast<int64_t>(SizeOf(output.type))));
  for (const std::string_view text :
       IsString(output.type) ? StringsAt(output.data, output.size) : Strings())
    INFER_RETURN_IF_ERROR(room.Charge(std::ssize(text)));
  return absl::OkStatus();
}

}  // namespace

absl::Status Inference::Decode(const Version& version) {
  if (std::exchange(version_, &version) != nullptr) return absl::OkStatus();
  INFER_RETURN_IF_ERROR(MakeTasks());
  for (Task& task : tasks_) {
    for (size_t i = 0; i < task.inputs.size(); ++i) {
      if (!task.inputs[i]) task.inputs[i] = task.signature->defaults()[i];
      if (!task.inputs[i])
        return Invalid("the request lacks the input '", task.signature->model().inputs()[i].name,
                       "'");
    }
  }
  return absl::OkStatus();
}

absl::Status Inference::Run(const RunOptions& options) {
  while (done_ < tasks_.size()) {
    const Task& task = tasks_[done_];
    const Clock::time_point start = Clock::now();
    INFER_RETURN_IF_ERROR(task.signature->Run(task.inputs, task.any_shape, options,
                                              [&](std::span<const TensorView> outputs) {
                                                run_time_ += Clock::now() - start;
                                                return Take(outputs);
                                              }));
  }
  return absl::OkStatus();
}

absl::Status Inference::Take(std::span<const TensorView> outputs) {
  TensorRoom room(settings_.max_tensor_bytes);
  for (const TensorView& output : outputs) INFER_RETURN_IF_ERROR(ChargeOutput(output, room));
  return Encode(done_++, outputs);
}

Inference::Task& Inference::AddTask(Signature& signature, bool any_shape) {
  return tasks_.emplace_back(
      Task{&signature, std::vector<Tensor>(signature.model().inputs().size()), any_shape});
}

absl::Status Inference::SetInput(std::string_view name,
                                 absl::FunctionRef<absl::StatusOr<Tensor>(const PortInfo&)> read) {
  const absl::StatusOr<int> index = model().InputIndex(name);
  if (!index.ok()) return absl::InvalidArgumentError(index.status().message());
  Tensor& input = tasks_.back().inputs[*index];
  if (input) return Invalid("the request has the input '", name, "' twice");
  absl::StatusOr<Tensor> tensor = read(model().inputs()[*index]);
  if (!tensor.ok()) return Annotate(tensor.status(), Cat("input '", name, "'"));
  input = *std::move(tensor);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> Inference::ChooseOutputs(
    std::span<const std::string_view> names) const {
  std::vector<int> chosen(names.empty() ? model().outputs().size() : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  for (const std::string_view name : names) {
    const absl::StatusOr<int> index = model().OutputIndex(name);
    if (!index.ok()) return absl::InvalidArgumentError(index.status().message());
    if (std::ranges::count(chosen, *index) > 0)
      return Invalid("the request asks for the output '", name, "' twice");
    chosen.push_back(*index);
  }
  return chosen;
}

}  // namespace infer::server
