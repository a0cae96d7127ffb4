#ifndef INFER_SRC_PASSES_PIPELINE_H_
#define INFER_SRC_PASSES_PIPELINE_H_

#include <span>

#include "graph/builder.h"

namespace infer {

// The rewrites that hold for every shape and CPU, in subgraphs too.
absl::StatusOr<Graph> OptimizeAtLoad(Graph graph, const BuildContext& context);

// The graph for one set of inputs, with every shape static or open, and the rewrites that need
// shapes done. `inputs` have values where the graph's shapes depend on them. Without `fuse` it is
// only folded.
absl::StatusOr<Graph> OptimizeAtPrepare(const Graph& graph, std::span<const Fact> inputs, bool fuse,
                                        const BuildContext& outer);

}  // namespace infer

#endif  // INFER_SRC_PASSES_PIPELINE_H_
