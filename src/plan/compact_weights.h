#ifndef INFER_PLAN_COMPACT_WEIGHTS_H_
#define INFER_PLAN_COMPACT_WEIGHTS_H_

#include "absl/status/status.h"
#include "base/budget.h"
#include "graph/graph.h"
#include "kernels/weight_store.h"

namespace infer {

// Where f16, bf16 or block codes are widened only to be the weights of products, puts them in the
// store as they are, in panels. The widened value becomes a constant that names them. An embedding
// of codes is kept so too, and so is one of 16 bits that is tied to a product.
absl::Status StoreCompactWeights(Graph& graph, WeightStore& store, const Limits& limits);

}  // namespace infer

#endif  // INFER_PLAN_COMPACT_WEIGHTS_H_
