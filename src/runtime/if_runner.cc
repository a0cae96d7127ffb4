#include <array>

#include "base/elements.h"
#include "base/errors.h"
#include "runtime/executor.h"

namespace infer {
namespace {

class IfRunner final : public StageRunner {
 public:
  IfRunner(const Stage& stage, Machine& machine)
      : stage_(stage),
        branches_{Executor(stage.bodies[0], machine), Executor(stage.bodies[1], machine)} {}

  absl::Status Run(std::span<Register> registers) override {
    const TensorRef& condition = registers[stage_.inputs[0]].tensor;
    if (Count(*condition.shape) != 1) {
      return Invalid(stage_.name, ": the condition must be one bool, not ", *condition.shape);
    }
    const int index = LoadInteger(condition.type, condition.data, 0) != 0 ? 0 : 1;
    INFER_RETURN_IF_ERROR(stage_.bodies[index].error);
    Executor& branch = branches_[index];
    for (size_t i = 0; i < branch.input_count(); ++i) {
      branch.input(i) = registers[stage_.inputs[FirstOperandOf(index) + i]].tensor;
    }
    for (size_t i = 0; i < stage_.outputs.size(); ++i)
      branch.SetDestination(i, registers[stage_.outputs[i]].destination);
    INFER_RETURN_IF_ERROR(branch.Run());
    for (size_t i = 0; i < stage_.outputs.size(); ++i)
      registers[stage_.outputs[i]].tensor = branch.output(i);
    return absl::OkStatus();
  }

  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) override {
    const Tensor& condition = inputs[0].value;
    Forecast result;
    absl::Status error;
    for (int index = 0; index < 2; ++index) {
      if (condition && condition.size() == 1 && (IntegerAt(condition, 0) != 0) != (index == 0))
        continue;
      absl::StatusOr<Forecast> forecast = branches_[index].Prepare(
          inputs.subspan(FirstOperandOf(index), branches_[index].input_count()));
      if (!forecast.ok() && !absl::IsInvalidArgument(forecast.status())) return forecast.status();
      error.Update(forecast.status());
      if (forecast.ok()) result.Merge(*std::move(forecast));
    }
    if (result.outcomes.empty() && result.obstacle.empty()) return error;
    return result;
  }

  void Forget() override {
    for (Executor& branch : branches_) branch.Forget();
  }

 private:
  size_t FirstOperandOf(int index) const {
    return 1 + (index == 0 ? 0 : branches_[0].input_count());
  }

  const Stage& stage_;
  std::array<Executor, 2> branches_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeIfRunner(const Stage& stage, Machine& machine) {
  return std::make_unique<IfRunner>(stage, machine);
}

}  // namespace infer
