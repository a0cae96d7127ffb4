#ifndef INFER_SRC_PLAN_PLAN_H_
#define INFER_SRC_PLAN_PLAN_H_

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "kernels/interruption.h"
#include "kernels/kernel.h"
#include "plan/arena_planner.h"
#include "plan/program.h"

namespace infer {

class WorkerGroup;
struct Target;

// One kernel's call.
struct Step {
  std::unique_ptr<Kernel> kernel;
  // Where its operands start in the plan's table of pointers.
  int inputs = 0;
  int outputs = 0;
  int workspace = 0;
  bool single = false;  // One phase of one chunk.
  uint64_t id = 0;      // Unlike its address, no later step has it.
  Sources sources;
  Shape output_shape;
  double elements = 0;              // Those that it reads and writes.
  bool open = false;                // Its sizes may change. Such steps share one workspace.
  bool has_sibling_before = false;  // The step before may run at the same time.
  int together = 1;                 // The steps that it does run, from itself on. It may be none.
};

// Is told how long each step took.
class StepObserver {
 public:
  using Time = std::chrono::steady_clock::time_point;
  virtual ~StepObserver() = default;
  virtual void OnStep(const Step& step, Time start, Time end) = 0;
};

// What may stop or watch a Run.
struct RunControl : StopRequests {
  StepObserver* observer = nullptr;
};

// A graph for one set of sizes, as a flat array of steps over one arena.
class Plan {
 public:
  // The pointers that a run is given: the arena, then the inputs, then the outputs.
  static constexpr int kArenaSlot = 0;
  static constexpr int kFirstInputSlot = 1;

  // Each has a value if it folded to a constant.
  const std::vector<Fact>& outputs() const { return outputs_; }
  const std::vector<Step>& steps() const { return steps_; }
  size_t arena_bytes(int seats) const { return scratch_offset_ + seats * scratch_bytes_; }
  // Whether it is worth sharing between threads.
  bool parallel() const { return parallel_; }

  // Those for which a run may be given one buffer as both the input and the output. It then takes
  // time only for what changes.
  const std::vector<Update>& updates() const { return updates_; }

  // No look-up, no arithmetic on shapes and no allocation.
  absl::Status Run(void* const* slots, WorkerGroup& workers, const RunControl& control);
  // For a tool that runs the chunks itself: each step's call, on seat 0.
  std::vector<Call> Calls(void* const* slots);

 private:
  friend class Lowering;
  friend class OpenPlan;

  // Entry `index` of the table is `offset` bytes into a slot.
  struct Patch {
    int index;
    int slot;
    int64_t offset;
  };

  // The same for a buffer of the arena. Any past the last is the open steps' workspace.
  struct Place {
    int buffer;
    int64_t offset;
  };

  // Works out all that follows from the steps' kernels and the buffers' offsets.
  absl::Status Settle(const ArenaLayout& layout, const Target& target);
  void Apply(const std::vector<Patch>& patches, void* const* slots);
  Call CallOf(const Step& step);
  absl::Status RunStep(const Step& step, WorkerGroup& workers, const RunControl& control);
  absl::Status RunChunked(const Step& step, const Call& call, WorkerGroup& workers,
                          const RunControl& control);
  absl::Status RunTogether(std::span<const Step> steps, WorkerGroup& workers,
                           const RunControl& control);
  void JoinSiblings();
  absl::Status RunSteps(WorkerGroup& workers, const RunControl& control);
  absl::Status RunWatched(WorkerGroup& workers, const RunControl& control);

  std::vector<Step> steps_;
  std::vector<void*> pointers_;
  std::vector<Patch> arena_patches_;  // Applied when the arena moves.
  std::vector<Place> arena_places_;   // For each of those.
  std::vector<Patch> port_patches_;   // Applied on every run.
  std::byte* arena_ = nullptr;
  size_t scratch_offset_ = 0;
  size_t scratch_bytes_ = 0;  // For each seat.
  bool parallel_ = false;
  std::vector<Fact> outputs_;
  std::vector<Update> updates_;
  std::vector<std::shared_ptr<const Tensor>> constants_;
};

}  // namespace infer

#endif  // INFER_SRC_PLAN_PLAN_H_
