#ifndef INFER_SRC_PLAN_PACK_WEIGHTS_H_
#define INFER_SRC_PLAN_PACK_WEIGHTS_H_

#include <optional>
#include <vector>
#include "graph/graph.h"
#include "infer/limits.h"
#include "kernels/weight_store.h"

namespace infer {

// Moves the weights of products into the store: in panels those of an f32 MatMul or Conv, freeing
// the plain form as it goes, and plain those that a kernel will give a form of its own. Equal large
// matrices, such as an embedding and the layer that it is tied to, share their panels. A constant
// that something else reads too stays in the graph, so no weight is held twice.
absl::Status PackWeights(Graph& graph, WeightStore& store, const Limits& limits);

// By value: the panels in which all its readers would take one of the `candidates`, if they agree.
std::vector<std::optional<PlainLayout>> AgreedPanels(const Graph& graph,
                                                     const std::vector<bool>& candidates);

}  // namespace infer

#endif  // INFER_SRC_PLAN_PACK_WEIGHTS_H_
