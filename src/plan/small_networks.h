#ifndef INFER_PLAN_SMALL_NETWORKS_H_
#define INFER_PLAN_SMALL_NETWORKS_H_

#include "graph/graph.h"
#include "plan/target.h"

namespace infer {

// Joins small layers that have the same rows into SmallNetworks: dense layers, convolutions along
// one axis, recurrent cells, the Appends that feed them and the element-wise ops between them.
absl::Status FormSmallNetworks(Graph& graph, const Target& target);

}  // namespace infer

#endif  // INFER_PLAN_SMALL_NETWORKS_H_
