#include <memory>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "runtime/plan_cache.h"
#include "runtime/stage_runner.h"

namespace infer {
namespace {

class SegmentRunner final : public StageRunner {
 public:
  SegmentRunner(const Stage& stage, Machine& machine)
      : stage_(stage),
        machine_(machine),
        plans_(stage, machine),
        slots_(Plan::kFirstInputSlot + stage.inputs.size() + stage.outputs.size()) {}

  absl::Status Run(std::span<Register> registers) override {
    const auto given = [&](size_t i) {
      const TensorRef& tensor = registers[stage_.inputs[i]].tensor;
      return GivenInput{tensor.shape, tensor.data};
    };
    if (current_ == nullptr || !current_->Matches(given)) [[unlikely]] {
      current_ = nullptr;
      INFER_ASSIGN_OR_RETURN(current_, plans_.For(given));
    }
    Plan& plan = *current_->plan;
    if (!plan.updates().empty()) [[unlikely]]
      INFER_RETURN_IF_ERROR(ReuseBuffers(registers));

    void** slot = slots_.data();
    *slot++ = machine_.arena.data();
    for (const ValueId id : stage_.inputs) *slot++ = const_cast<void*>(registers[id].tensor.data);
    for (size_t i = 0; i < stage_.outputs.size(); ++i) {
      Register& output = registers[stage_.outputs[i]];
      const Fact& fact = plan.outputs()[i];
      INFER_RETURN_IF_ERROR(
          output.destination->Fit(current_->output_bytes[i], fact.type, machine_.account));
      *slot = output.destination->data();
      output.tensor = {fact.type, &fact.shape, *slot++};
    }
    return plan.Run(slots_.data(), *machine_.workers, machine_.control);
  }

  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) override {
    std::vector<Fact> key;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool by_value = !stage_.value_readers[i].empty();
      if (by_value && !inputs[i].value) {
        return Forecast{.obstacle = Cat(stage_.value_readers[i],
                                        ": the size of its result depends on the data")};
      }
      key.push_back(by_value ? inputs[i] : inputs[i].Like());
    }
    current_ = nullptr;
    INFER_ASSIGN_OR_RETURN(const PlanCache::Entry* entry, plans_.Pin(key));
    return Forecast{.outcomes = {entry->plan->outputs()}};
  }

  void Forget() override {
    current_ = nullptr;
    plans_.Clear();
  }

 private:
  [[gnu::noinline]] absl::Status ReuseBuffers(std::span<Register> registers) {
    for (const auto [input, output] : current_->plan->updates()) {
      TensorRef& old_version = registers[stage_.inputs[input]].tensor;
      Destination& destination = *registers[stage_.outputs[output]].destination;
      if (!destination.Reuse(old_version)) continue;
      INFER_RETURN_IF_ERROR(machine_.account.Extend(
          destination.buffer, current_->output_bytes[output], old_version.bytes()));
      old_version.data = destination.buffer.data();
    }
    return absl::OkStatus();
  }

  const Stage& stage_;
  Machine& machine_;
  PlanCache plans_;
  PlanCache::Entry* current_ = nullptr;
  std::vector<void*> slots_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeSegmentRunner(const Stage& stage, Machine& machine) {
  return std::make_unique<SegmentRunner>(stage, machine);
}

}  // namespace infer
