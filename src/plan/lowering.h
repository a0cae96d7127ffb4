#ifndef INFER_SRC_PLAN_LOWERING_H_
#define INFER_SRC_PLAN_LOWERING_H_

#include <memory>
#include <vector>

#include "graph/graph.h"
#include "plan/plan.h"
#include "plan/target.h"

namespace infer {

// The values that a step reads and writes, in the order of its Call. One that copies an output
// into its slot writes none.
struct StepValues {
  ValueIds inputs;
  ValueIds outputs;
};

// Picks a kernel for each node of a graph with static shapes, and places the buffers. Views and
// contiguous slices cost no step, element-wise ops run in place, and producers write straight into
// outputs and into the slices of a Concat. Inputs are never written. `values`, if given, gets an
// entry for each step, so that a test can check the placement.
absl::StatusOr<std::unique_ptr<Plan>> Lower(const Graph& graph, Target& target,
                                            std::vector<StepValues>* values = nullptr);

}  // namespace infer

#endif  // INFER_SRC_PLAN_LOWERING_H_
