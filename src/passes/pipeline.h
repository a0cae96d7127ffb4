#ifndef INFER_SRC_PASSES_PIPELINE_H_
#define INFER_SRC_PASSES_PIPELINE_H_

#include <span>

#include "graph/builder.h"
#include "infer/session_options.h"

namespace infer {

// The rewrites that hold for every shape and CPU, in subgraphs too, and then the packing of
// weights.
absl::StatusOr<Graph> OptimizeAtLoad(Graph graph, BuildContext& context);

// The graph for one set of inputs, with every shape static and the rewrites that need shapes done.
// `inputs` have values where the graph's shapes depend on them.
absl::StatusOr<Graph> OptimizeAtPrepare(const Graph& graph, std::span<const Fact> inputs,
                                        Backend backend, const Limits& limits);

}  // namespace infer

#endif  // INFER_SRC_PASSES_PIPELINE_H_
