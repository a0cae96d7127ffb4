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
//
// With `narrows`, a large matrix whose values all fit f16 or bf16 is kept so. That halves the time
// of one row, and costs many rows a little.
absl::Status PackWeights(Graph& graph, WeightStore& store, const Limits& limits, bool narrows);

// How a node's kernel can take a constant operand from the store.
struct WeightUse {
  std::optional<PlainLayout> panels;  // Otherwise it makes a form of its own.
  bool is_table = false;              // It reads panels, but a plain table is quicker.
};

// By value: the use that all its readers agree on, if it is among the `candidates`.
std::vector<std::optional<WeightUse>> AgreedUses(const Graph& graph,
                                                 const std::vector<bool>& candidates);

}  // namespace infer

#endif  // INFER_SRC_PLAN_PACK_WEIGHTS_H_
