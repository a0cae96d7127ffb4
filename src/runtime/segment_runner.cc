#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "runtime/plan_cache.h"
#include "runtime/size_box.h"
#include "runtime/stage_runner.h"

namespace infer {
namespace {

class SegmentRunner final : public StageRunner {
 public:
  SegmentRunner(const Stage& stage, Machine& machine)
      : stage_(stage),
        machine_(machine),
        plans_(stage, machine),
        inputs_(stage.inputs.size()),
        results_(stage.outputs.size()),
        appends_(stage.appends.size()),
        slots_(Plan::kFirstInputSlot + stage.inputs.size() + stage.outputs.size()) {}

  absl::Status Run(std::span<Register> registers) override {
    if (!machine_.is_steady) INFER_RETURN_IF_ERROR(FindPlan(registers));
    for (const Appended& appended : appends_) {
      INFER_RETURN_IF_ERROR(appended.result->destination->FitAfter(
          *appended.history, appended.result->bytes, machine_.account));
    }
    void** slot = slots_.data();
    *slot++ = machine_.arena.data();
    for (const TensorRef* input : inputs_) *slot++ = const_cast<void*>(input->data);
    for (const Result& result : results_) {
      INFER_RETURN_IF_ERROR(
          result.destination->Fit(result.bytes, result.tensor->type, machine_.account));
      result.tensor->data = *slot++ = result.destination->data();
    }
    return current_->plan->Run(slots_.data(), *machine_.workers, *machine_.control);
  }

  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) override {
    current_ = nullptr;
    std::vector<Fact> key;
    key.reserve(inputs.size());
    std::vector<int> counted;
    std::vector<int64_t> bounds;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      const bool by_value = !stage_.value_readers[i].empty();
      key.push_back(by_value ? inputs[i] : inputs[i].Like());
      if (!by_value || inputs[i].value) continue;
      const auto count = std::ranges::find(stage_.counts, i, &DataCount::input);
      if (count == stage_.counts.end() || inputs[i].count() != 1 ||
          machine_.rehearsal.count_values == 0) {
        return Forecast{.obstacle = Cat(stage_.value_readers[i],
                                        ": the size of its result depends on the data")};
      }
      counted.push_back(i);
      // One too many is tried too, so that a Run can say what is wrong with it.
      bounds.push_back(1 + (count->most != kUnknownDim ? count->most
                                                       : inputs[count->of_input].dim(count->axis)));
    }
    Forecast forecast = {.is_counted = !counted.empty()};
    if (counted.empty()) {
      INFER_RETURN_IF_ERROR(AddOutcome(key, machine_.rehearsal.points, forecast));
    } else {
      INFER_RETURN_IF_ERROR(TryCounts(key, counted, bounds, forecast));
    }
    return forecast;
  }

  void Forget() override {
    current_ = nullptr;
    plans_.Clear();
  }

 private:
  // These point into the registers, so that a steady Run looks nothing up.
  struct Result {
    TensorRef* tensor;
    Destination* destination;
    size_t bytes;
  };
  struct Appended {
    TensorRef* history;
    const Result* result;
  };

  absl::Status FindPlan(std::span<Register> registers) {
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = &registers[stage_.inputs[i]].tensor;
    const auto given = [&](size_t i) { return GivenInput{inputs_[i]->shape, inputs_[i]->data}; };
    if (current_ == nullptr || !current_->Matches(given)) [[unlikely]] {
      current_ = nullptr;
      INFER_ASSIGN_OR_RETURN(current_, plans_.For(given));
    }
    if (!current_->plan->updates().empty()) [[unlikely]]
      INFER_RETURN_IF_ERROR(ReuseBuffers(registers));
    for (size_t i = 0; i < results_.size(); ++i) {
      Register& output = registers[stage_.outputs[i]];
      const Fact& fact = current_->plan->outputs()[i];
      output.tensor = {fact.type, &fact.shape};
      results_[i] = {&output.tensor, output.destination, current_->output_bytes[i]};
    }
    for (size_t i = 0; i < appends_.size(); ++i)
      appends_[i] = {inputs_[stage_.appends[i].input], &results_[stage_.appends[i].output]};
    return absl::OkStatus();
  }

  absl::Status AddOutcome(const std::vector<Fact>& key, int64_t points, Forecast& forecast) {
    const absl::StatusOr<PlanCache::Entry*> entry = plans_.Prepare(key, points);
    if (absl::IsOutOfRange(entry.status())) {
      forecast.obstacle = std::string(entry.status().message());
      return absl::OkStatus();
    }
    INFER_RETURN_IF_ERROR(entry.status());
    // An open plan changes its outputs' values in place.
    for (Fact& fact : forecast.outcomes.emplace_back((*entry)->plan->outputs())) {
      if (points == 1 || !fact.value || std::cmp_greater(fact.count(), 2 * kInlineRank)) continue;
      INFER_ASSIGN_OR_RETURN(fact.value, Tensor::Copy(fact.value.view()));
    }
    return absl::OkStatus();
  }

  absl::Status TryCounts(std::vector<Fact>& key, const std::vector<int>& counted,
                         const std::vector<int64_t>& bounds, Forecast& forecast) {
    const SizeGrid grid(
        bounds, static_cast<int64_t>(std::pow(machine_.rehearsal.count_values, bounds.size())));
    absl::Status error;
    const auto try_point = [&](std::span<const int64_t> point) -> absl::Status {
      for (size_t i = 0; i < counted.size(); ++i) {
        Fact& count = key[counted[i]];
        INFER_ASSIGN_OR_RETURN(count, Fact::OfElements(count.type, count.shape, {Dim(point[i])}));
      }
      return AddOutcome(key, machine_.rehearsal.points * grid.points(), forecast);
    };
    // The model may take only some counts.
    const auto is_fatal = [&] { return !error.ok() && !absl::IsInvalidArgument(error); };
    grid.ForEach([&](std::span<const int64_t> point) {
      error = try_point(point);
      return !is_fatal() && forecast.obstacle.empty();
    });
    return is_fatal() || forecast.outcomes.empty() ? error : absl::OkStatus();
  }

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
  std::vector<TensorRef*> inputs_;
  std::vector<Result> results_;
  std::vector<Appended> appends_;
  std::vector<void*> slots_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeSegmentRunner(const Stage& stage, Machine& machine) {
  return std::make_unique<SegmentRunner>(stage, machine);
}

}  // namespace infer
