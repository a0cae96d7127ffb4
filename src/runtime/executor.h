#ifndef INFER_SRC_RUNTIME_EXECUTOR_H_
#define INFER_SRC_RUNTIME_EXECUTOR_H_

#include <memory>
#include <span>
#include <vector>

#include "runtime/stage_runner.h"

namespace infer {

// One session's state for one program: the model's, a branch's or a loop body's.
class Executor {
 public:
  Executor(const Program& program, Machine& machine);

  size_t input_count() const { return program_.inputs.size(); }

  // Set these before Run. They stay set.
  TensorRef& input(size_t index) { return registers_[program_.inputs[index]].tensor; }
  void SetDestination(size_t output, Destination* destination) {
    outputs_[output].target->destination = destination;
  }

  // Afterwards every output is in its destination, and its shape lasts until the next Run.
  absl::Status Run();
  TensorRef& output(size_t index) { return outputs_[index].target->tensor; }

  // As StageRunner's. The caller sizes the outputs' destinations.
  absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs);
  void Forget();

 private:
  struct Output {
    Register* target = nullptr;  // The register that a stage writes, or `copy`.
    Register copy;               // For an input, a constant or a repeat.
    Shape shape;
  };

  absl::Status CopyOutputs();
  absl::Status Follow(const Stage& stage, std::vector<Fact> outcome, std::vector<Fact>& facts);

  const Program& program_;
  Machine& machine_;
  std::vector<Register> registers_;
  std::vector<Destination> own_destinations_;
  std::vector<char>
      is_output_;  // By register: a stage writes it straight to an output's destination.
  std::vector<Output> outputs_;
  bool has_copies_ = false;
  std::vector<std::unique_ptr<StageRunner>> stages_;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_EXECUTOR_H_
