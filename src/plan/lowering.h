#ifndef INFER_SRC_PLAN_LOWERING_H_
#define INFER_SRC_PLAN_LOWERING_H_

#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "plan/plan.h"
#include "plan/sized_facts.h"
#include "plan/target.h"

namespace infer {

// The values that a step reads and writes, in the order of its Call. One that copies an output
// into its slot writes none.
struct StepValues {
  ValueIds inputs;
  ValueIds outputs;
  const Node* node = nullptr;  // Null for a copy or a chain.
  double absorbed_elements = 0;
  // What the placement relies on in its kernel.
  uint32_t in_place = 0;
  bool updates = false;

  // Sets what a step shows of its sizes.
  void Describe(Step& step, const SizedFacts& facts) const;
};

// How a plan lays out its graph, for sizing it anew and for tests.
struct Placement {
  std::vector<StepValues> steps;
  std::vector<Lifetime> buffers;
  ValueIds buffer_values;  // For the first buffers. The others are workspaces.
  ArenaLayout layout;
};

// Picks a kernel for each node of a sized graph, and places the buffers. Views and contiguous
// slices cost no step, element-wise ops run in place, and producers write straight into outputs and
// into the slices of a Concat. Inputs are never written, but for those of `updates` that the plan
// keeps.
//
// Where sizes are open, the placement holds for all of them.
absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, const SizedFacts& facts,
                                            Target& target, std::span<const Update> updates,
                                            Placement& placement);
// For a static graph.
absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, Target& target,
                                            std::span<const Update> updates = {},
                                            Placement* placement = nullptr);

}  // namespace infer

#endif  // INFER_SRC_PLAN_LOWERING_H_
