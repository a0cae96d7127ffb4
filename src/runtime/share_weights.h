#ifndef INFER_SRC_RUNTIME_SHARE_WEIGHTS_H_
#define INFER_SRC_RUNTIME_SHARE_WEIGHTS_H_

#include <span>

#include "absl/status/status.h"
#include "graph/graph.h"
#include "infer/model.h"
#include "kernels/weight_store.h"

namespace infer {

// Replaces each large constant of a packed graph, and each entry of its store, with an equal one
// that one of the `others` holds.
absl::Status ShareWeights(Graph& graph, WeightStore& store, std::span<const Model* const> others);

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_SHARE_WEIGHTS_H_
