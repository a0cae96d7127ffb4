#include "runtime/executor.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/errors.h"

namespace infer {
namespace {

// Each If on data can double the ways that a run can go.
constexpr size_t kMostWays = 64;

bool SameFact(const Fact& a, const Fact& b) {
  if (a.shape != b.shape || a.is_constant() != b.is_constant()) return false;
  return !a.value || std::memcmp(a.value.data(), b.value.data(), a.bytes()) == 0;
}

std::vector<Fact> Pick(const std::vector<Fact>& facts, const ValueIds& ids) {
  std::vector<Fact> picked;
  for (const ValueId id : ids) picked.push_back(facts[id]);
  return picked;
}

}  // namespace

void Forecast::Add(std::vector<Fact> outcome) {
  const auto same = [&](const std::vector<Fact>& known) {
    return std::ranges::equal(known, outcome, SameFact);
  };
  // Those of a count seldom repeat, and are too many to search.
  if (std::ranges::none_of(outcomes | std::views::reverse | std::views::take(kMostWays), same))
    outcomes.push_back(std::move(outcome));
}

void Forecast::Merge(Forecast other) {
  for (std::vector<Fact>& outcome : other.outcomes) Add(std::move(outcome));
  if (obstacle.empty()) obstacle = std::move(other.obstacle);
  is_counted |= other.is_counted;
}

Executor::Executor(const Program& program, Machine& machine)
    : program_(program),
      machine_(machine),
      registers_(program.registers.size()),
      own_destinations_(program.registers.size()),
      is_output_(program.registers.size()),
      outputs_(program.outputs.size()) {
  for (size_t id = 0; id < registers_.size(); ++id) {
    const Fact& fact = program.registers[id];
    registers_[id].tensor = {fact.type, &fact.shape, fact.value.data()};
  }
  for (const Stage& stage : program.stages) {
    for (const ValueId id : stage.outputs) registers_[id].destination = &own_destinations_[id];
    const auto make = stage.kind == Stage::Kind::kSegment ? MakeSegmentRunner
                      : stage.kind == Stage::Kind::kIf    ? MakeIfRunner
                                                          : MakeLoopRunner;
    stages_.push_back(make(stage, machine));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ValueId id = program.outputs[i];
    const bool direct =
        registers_[id].destination != nullptr && std::exchange(is_output_[id], 1) == 0;
    outputs_[i].target = direct ? &registers_[id] : &outputs_[i].copy;
    has_copies_ |= !direct;
  }
}

absl::Status Executor::Run() {
  if (!program_.error.ok()) [[unlikely]]
    return program_.error;
  for (const std::unique_ptr<StageRunner>& stage : stages_)
    INFER_RETURN_IF_ERROR(stage->Run(registers_));
  return has_copies_ ? CopyOutputs() : absl::OkStatus();
}

absl::Status Executor::CopyOutputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    if (output.target != &output.copy) continue;
    output.copy.tensor = registers_[program_.outputs[i]].tensor;
    output.shape = *output.copy.tensor.shape;
    output.copy.tensor.shape = &output.shape;
    INFER_RETURN_IF_ERROR(output.copy.destination->Take(output.copy.tensor, machine_.account));
  }
  return absl::OkStatus();
}

// Goes depth first through the ways that a run can go.
absl::StatusOr<Forecast> Executor::Prepare(std::span<const Fact> inputs) {
  INFER_RETURN_IF_ERROR(program_.error);
  struct Fork {
    std::vector<std::vector<Fact>> outcomes;  // Those still to follow, the next last.
    int64_t points;
    size_t ways;
  };
  const int64_t points = machine_.rehearsal.points;
  const absl::Cleanup restore = [&] { machine_.rehearsal.points = points; };
  std::vector<Fact> facts = program_.registers;
  for (size_t i = 0; i < inputs.size(); ++i) facts[program_.inputs[i]] = inputs[i];
  Forecast result;
  absl::Status error;
  std::vector<Fork> forks;  // One for each stage so far.
  do {
    if (forks.size() == stages_.size()) {
      result.Add(Pick(facts, program_.outputs));
    } else {
      const Stage& stage = program_.stages[forks.size()];
      machine_.rehearsal.points = forks.empty() ? points : forks.back().points;
      absl::StatusOr<Forecast> forecast = stages_[forks.size()]->Prepare(Pick(facts, stage.inputs));
      // Shapes that do not fit rule out this way, but perhaps not the others.
      if (!forecast.ok() && !absl::IsInvalidArgument(forecast.status())) return forecast.status();
      error.Update(forecast.status());
      if (forecast.ok()) {
        result.Merge({.obstacle = forecast->obstacle, .is_counted = forecast->is_counted});
        Fork fork = {std::move(forecast->outcomes), machine_.rehearsal.points,
                     forks.empty() ? 1 : forks.back().ways};
        if (forecast->is_counted) {
          fork.points *= std::ssize(fork.outcomes);
        } else if (fork.ways *= fork.outcomes.size(); fork.ways > kMostWays) {
          result.Merge({.obstacle = Cat(stage.name, ": the data can lead to more than ", kMostWays,
                                        " sets of shapes")});
        }
        std::ranges::reverse(fork.outcomes);
        // After an obstacle, one way is enough.
        for (Fork& earlier : result.obstacle.empty() ? std::span<Fork>() : forks)
          earlier.outcomes.clear();
        forks.push_back(std::move(fork));
      }
    }
    while (!forks.empty() && forks.back().outcomes.empty()) forks.pop_back();
    if (forks.empty()) break;
    INFER_RETURN_IF_ERROR(
        Follow(program_.stages[forks.size() - 1], std::move(forks.back().outcomes.back()), facts));
    forks.back().outcomes.pop_back();
  } while (true);
  if (result.outcomes.empty() && result.obstacle.empty()) return error;
  return result;
}

absl::Status Executor::Follow(const Stage& stage, std::vector<Fact> outcome,
                              std::vector<Fact>& facts) {
  for (size_t i = 0; i < outcome.size(); ++i) {
    const ValueId id = stage.outputs[i];
    facts[id] = std::move(outcome[i]);
    if (is_output_[id] == 0)
      INFER_RETURN_IF_ERROR(
          machine_.account.Reserve(own_destinations_[id].buffer, facts[id].bytes()));
  }
  return absl::OkStatus();
}

void Executor::Forget() {
  for (const std::unique_ptr<StageRunner>& stage : stages_) stage->Forget();
}

}  // namespace infer
