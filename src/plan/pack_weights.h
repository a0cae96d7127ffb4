#ifndef INFER_SRC_PLAN_PACK_WEIGHTS_H_
#define INFER_SRC_PLAN_PACK_WEIGHTS_H_

#include "graph/graph.h"
#include "infer/limits.h"
#include "kernels/weight_store.h"

namespace infer {

// Replaces the constant f32 weights of each MatMul and Conv by their panels, freeing the plain form
// as it goes. A constant that something else reads too stays plain, so no weight is held twice.
absl::Status PackWeights(Graph& graph, WeightStore& store, const Limits& limits);

}  // namespace infer

#endif  // INFER_SRC_PLAN_PACK_WEIGHTS_H_
