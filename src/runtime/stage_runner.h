#ifndef INFER_SRC_RUNTIME_STAGE_RUNNER_H_
#define INFER_SRC_RUNTIME_STAGE_RUNNER_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/lowering.h"
#include "plan/program.h"
#include "platform/worker_group.h"
#include "runtime/destination.h"

namespace infer {

// What is being prepared.
struct Rehearsal {
  // The sets of shapes that are being tried. One gets an exact plan, and more share open ones.
  int64_t points = 1;
  bool was_met = false;  // It gets the plan that a Run would make.
  // How many values of each DataCount to try. With none, a count is an obstacle.
  int64_t count_values = 0;
};

// What all the stages of one session share. Only one plan runs at a time, so they share the arena.
struct Machine {
  Target target;
  MemoryAccount account;
  std::unique_ptr<WorkerGroup> workers;
  Buffer arena;
  RunControl* control = nullptr;
  Rehearsal rehearsal;
  double prepared_flops = 0;  // Summed over the plans made so far.
  bool parallel = false;      // Some plan can use more than one thread.
  std::string exact_reason;   // Why the first segment that could have no open plan could not.
  uint64_t plans_missed = 0;
  // The program is one segment, and the last Run succeeded with the same shapes.
  bool is_steady = false;

  // It changes whenever a Run plans or allocates.
  uint64_t growths() const { return plans_missed + account.growths(); }
};

// One of a program's values during a Run.
struct Register {
  TensorRef tensor;
  Destination* destination = nullptr;  // Where the stage that computes it writes.
};

// What can be told of a run before its data is known.
struct Forecast {
  // The outputs' facts, once for each way that the run can go.
  std::vector<std::vector<Fact>> outcomes;
  // Why some way could not be prepared to its end, naming the node. Empty if all could.
  std::string obstacle;
  bool is_counted = false;  // The outcomes are those of the values of a DataCount.

  void Add(std::vector<Fact> outcome);
  void Merge(Forecast other);
};

// One session's state for one stage of a program.
class StageRunner {
 public:
  virtual ~StageRunner() = default;

  // Reads the stage's input registers and sets its output registers.
  virtual absl::Status Run(std::span<Register> registers) = 0;

  // Makes, for good, the plans and inner buffers that Run needs for these inputs.
  virtual absl::StatusOr<Forecast> Prepare(std::span<const Fact> inputs) = 0;

  // Drops every plan, for when the machine has changed.
  virtual void Forget() = 0;
};

std::unique_ptr<StageRunner> MakeSegmentRunner(const Stage& stage, Machine& machine);
std::unique_ptr<StageRunner> MakeIfRunner(const Stage& stage, Machine& machine);
std::unique_ptr<StageRunner> MakeLoopRunner(const Stage& stage, Machine& machine);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_STAGE_RUNNER_H_
