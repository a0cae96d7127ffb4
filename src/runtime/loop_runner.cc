#include <algorithm>
#include <cstring>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "runtime/executor.h"

namespace infer {
namespace {

class LoopRunner final : public StageRunner {
 public:
  LoopRunner(const Stage& stage, Machine& machine)
      : stage_(stage),
        machine_(machine),
        body_(stage.bodies[0], machine),
        results_(stage.outputs.size()) {
    body_.input(0) = {ElementType::kI64, &scalar_, &trip_};
    body_.input(1) = {ElementType::kBool, &scalar_, &kTrue};
    body_.SetDestination(0, &condition_);
    for (size_t i = 0; i < results_.size(); ++i)
      body_.SetDestination(i + 1, &results_[i].destination);
  }

  absl::Status Run(std::span<Register> registers) override {
    INFER_ASSIGN_OR_RETURN(const int64_t most_trips, Single(registers[stage_.inputs[0]].tensor));
    INFER_ASSIGN_OR_RETURN(int64_t go_on, Single(registers[stage_.inputs[1]].tensor));
    for (size_t i = 2; i < stage_.inputs.size(); ++i)
      body_.input(i) = registers[stage_.inputs[i]].tensor;
    for (trip_ = 0; go_on != 0 && trip_ < most_trips; ++trip_) {
      INFER_RETURN_IF_ERROR(machine_.control->Check());
      INFER_RETURN_IF_ERROR(RunTrip());
      INFER_ASSIGN_OR_RETURN(go_on, Single(body_.output(0)));
    }
    for (int i = 0; i < std::ssize(results_); ++i) {
      Result& result = results_[i];
      TensorRef tensor = i < stage_.carried
                             ? body_.input(i + 2)
                             : TensorRef{RowFact(i).type, nullptr, result.stack.data()};
      if (i < stage_.carried) {
        result.shape = Shape(*tensor.shape);
      } else {
        if (trip_ == 0) result.shape = EmptyRowShape(i);
        result.shape.insert(result.shape.begin(), trip_);
      }
      tensor.shape = &result.shape;
      Register& output = registers[stage_.outputs[i]];
      INFER_RETURN_IF_ERROR(output.destination->Take(tensor, machine_.account));
      output.tensor = tensor;
    }
    return absl::OkStatus();
  }

  // Carried values may take a few trips to find their shapes, as a list does that starts untyped.
  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) override {
    constexpr size_t kMostStarts = 4;
    std::vector<Fact> operands(inputs.begin(), inputs.end());
    operands[0] = Fact::Of(ElementType::kI64, {});
    INFER_ASSIGN_OR_RETURN(const Tensor yes, Tensor::Scalar(true));
    operands[1] = Fact::Of(yes);
    INFER_RETURN_IF_ERROR(machine_.account.Reserve(condition_.buffer, 1));
    Forecast starts;  // The carried values with which a trip can start.
    starts.Add(Carried(inputs.subspan(2)));
    Forecast result;
    for (size_t next = 0; next < starts.outcomes.size(); ++next) {
      if (next == kMostStarts) return Obstacle("a carried value keeps changing its shape");
      std::ranges::copy(starts.outcomes[next], operands.begin() + 2);
      absl::StatusOr<Forecast> trip = body_.Prepare(operands);
      // A body that does not fit is no error until a trip is made.
      if (absl::IsInvalidArgument(trip.status())) {
        if (machine_.rehearsal.points == 1) return Obstacle(std::string(trip.status().message()));
        continue;
      }
      if (!trip.ok() || trip->outcomes.empty()) return trip;
      result.Merge({.obstacle = trip->obstacle, .is_counted = trip->is_counted});
      for (const std::vector<Fact>& outcome : trip->outcomes) {
        INFER_RETURN_IF_ERROR(AddOutcome(inputs, outcome, result));
        if (!result.obstacle.empty()) return result;
        starts.Add(Carried(std::span(outcome).subspan(1)));
      }
    }
    const bool makes_trip =
        IsTrue(inputs[1]) && IsTrue(inputs[0]) && IntegerAt(inputs[0].value, 0) > 0;
    if (!makes_trip && (result.outcomes.empty() || starts.outcomes.size() > 1))
      result.Add(WithNoTrip(std::move(starts.outcomes[0])));
    if (result.outcomes.empty()) return Invalid(stage_.name, ": its body does not fit the shapes");
    return result;
  }

  void Forget() override { body_.Forget(); }

 private:
  static constexpr bool kTrue = true;

  struct Result {
    Destination destination;
    Shape shape;  // Of the carried value, or of one row.
    Buffer stack;
  };

  static bool IsTrue(const Fact& fact) {
    return fact.value && fact.count() == 1 && IntegerAt(fact.value, 0) != 0;
  }

  Forecast Obstacle(std::string_view why) const {
    return {.obstacle = Cat(stage_.name, ": ", why)};
  }

  std::vector<Fact> Carried(std::span<const Fact> first_on) const {
    std::vector<Fact> facts;
    for (const Fact& fact : first_on.first(stage_.carried)) facts.push_back(fact.Like());
    return facts;
  }

  std::vector<Fact> WithNoTrip(std::vector<Fact> facts) const {
    for (int i = stage_.carried; i < std::ssize(results_); ++i) {
      Shape& shape = facts.emplace_back(Fact::Of(RowFact(i).type, EmptyRowShape(i))).shape;
      shape.insert(shape.begin(), 0);
    }
    return facts;
  }

  // Makes room for a trip that ends in `outcome`, and adds what the loop gives if that is the last.
  absl::Status AddOutcome(std::span<const Fact> inputs, const std::vector<Fact>& outcome,
                          Forecast& forecast) {
    const bool counted =
        inputs[0].value && inputs[0].count() == 1 && IsTrue(inputs[1]) && IsTrue(outcome[0]);
    std::vector<Fact> facts;
    for (int i = 0; i < std::ssize(results_); ++i) {
      Fact& fact = facts.emplace_back(outcome[i + 1].Like());
      Destination& destination = results_[i].destination;
      INFER_RETURN_IF_ERROR(machine_.account.Reserve(destination.buffer, fact.bytes()));
      if (i < stage_.carried) {
        INFER_RETURN_IF_ERROR(machine_.account.Reserve(destination.previous, fact.bytes()));
        continue;
      }
      if (!counted) {
        forecast = Obstacle("the size of its result depends on the data");
        return absl::OkStatus();
      }
      const int64_t trips = std::max<int64_t>(IntegerAt(inputs[0].value, 0), 0);
      if (trips == 0) fact.shape = EmptyRowShape(i);
      fact.shape.insert(fact.shape.begin(), trips);
      INFER_RETURN_IF_ERROR(CheckedCount(fact.shape).status());
      INFER_RETURN_IF_ERROR(machine_.account.Reserve(results_[i].stack, fact.bytes()));
    }
    forecast.Add(std::move(facts));
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> Single(const TensorRef& tensor) const {
    if (Count(*tensor.shape) == 1) return LoadInteger(tensor.type, tensor.data, 0);
    return Invalid(stage_.name, ": a condition or trip count must be one value, not ",
                   *tensor.shape);
  }

  const Fact& RowFact(int index) const {
    return stage_.bodies[0].registers[stage_.bodies[0].outputs[index + 1]];
  }

  // With no trip made, what the body leaves open is taken as zero.
  Shape EmptyRowShape(int index) const {
    Shape shape = RowFact(index).shape;
    std::ranges::replace(shape, kUnknownDim, 0);
    return shape;
  }

  absl::Status RunTrip() {
    for (int i = 0; i < stage_.carried; ++i)
      std::swap(results_[i].destination.buffer, results_[i].destination.previous);
    INFER_RETURN_IF_ERROR(body_.Run());
    for (int i = 0; i < std::ssize(results_); ++i) {
      const TensorRef& tensor = body_.output(i + 1);
      Result& result = results_[i];
      if (i >= stage_.carried && trip_ > 0 && result.shape != *tensor.shape) {
        return Invalid(stage_.name, ": a stacked result changes from ", result.shape, " to ",
                       *tensor.shape);
      }
      result.shape = *tensor.shape;
      if (i < stage_.carried) {
        body_.input(i + 2) = {tensor.type, &result.shape, tensor.data};
      } else {
        INFER_RETURN_IF_ERROR(Append(result.stack, tensor));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Append(Buffer& stack, const TensorRef& row) {
    const size_t used = trip_ * row.bytes();
    INFER_RETURN_IF_ERROR(machine_.account.Extend(stack, used + row.bytes(), used));
    if (row.bytes() > 0) std::memcpy(stack.data() + used, row.data, row.bytes());
    return absl::OkStatus();
  }

  const Stage& stage_;
  Machine& machine_;
  Executor body_;
  std::vector<Result> results_;
  Destination condition_;
  const Shape scalar_;
  int64_t trip_ = 0;
};

}  // namespace

std::unique_ptr<StageRunner> MakeLoopRunner(const Stage& stage, Machine& machine) {
  return std::make_unique<LoopRunner>(stage, machine);
}

}  // namespace infer
