#include "runtime/executor.h"

#include <algorithm>
#include <cstring>
#include <utility>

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
  if (std::ranges::none_of(outcomes, same)) outcomes.push_back(std::move(outcome));
}

void Forecast::Merge(Forecast other) {
  for (std::vector<Fact>& outcome : other.outcomes) Add(std::move(outcome));
  if (obstacle.empty()) obstacle = std::move(other.obstacle);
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

absl::StatusOr<Forecast> Executor::Prepare(std::span<const Fact> inputs) {
  INFER_RETURN_IF_ERROR(program_.error);
  Forecast result;
  // The registers' facts, for each way that the run can have gone so far.
  std::vector<std::vector<Fact>> ways = {program_.registers};
  for (size_t i = 0; i < inputs.size(); ++i) ways[0][program_.inputs[i]] = inputs[i];

  for (size_t index = 0; index < stages_.size() && !ways.empty(); ++index) {
    const Stage& stage = program_.stages[index];
    std::vector<std::vector<Fact>> next;
    absl::Status error;
    for (std::vector<Fact>& way : ways) {
      absl::StatusOr<Forecast> forecast = stages_[index]->Prepare(Pick(way, stage.inputs));
      if (!forecast.ok()) {
        // Shapes that do not fit rule out this way, but perhaps not the others.
        if (!absl::IsInvalidArgument(forecast.status())) return forecast.status();
        error = forecast.status();
        continue;
      }
      result.Merge({.obstacle = forecast->obstacle});
      for (const std::vector<Fact>& outcome : forecast->outcomes) {
        for (size_t i = 0; i < outcome.size(); ++i) {
          const ValueId id = stage.outputs[i];
          way[id] = outcome[i];
          const size_t bytes = is_output_[id] != 0 ? 0 : outcome[i].bytes();
          INFER_RETURN_IF_ERROR(machine_.account.Reserve(own_destinations_[id].buffer, bytes));
        }
        next.push_back(&outcome == &forecast->outcomes.back() ? std::exchange(way, {}) : way);
      }
    }
    if (next.empty() && result.obstacle.empty()) return error;
    if (next.size() > kMostWays) {
      result.Merge({.obstacle = Cat(stage.name, ": the data can lead to more than ", kMostWays,
                                    " sets of shapes")});
      next.resize(1);
    }
    ways = std::move(next);
  }
  for (const std::vector<Fact>& way : ways) result.Add(Pick(way, program_.outputs));
  return result;
}

void Executor::Forget() {
  for (const std::unique_ptr<StageRunner>& stage : stages_) stage->Forget();
}

}  // namespace infer
