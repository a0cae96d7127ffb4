#ifndef INFER_SRC_PLAN_JOIN_PRODUCTS_H_
#define INFER_SRC_PLAN_JOIN_PRODUCTS_H_

#include "graph/graph.h"

namespace infer {

// Whether both nodes are dense layers on the same single row, with nothing else that a Run
// computes. Threads can then work on both with no barrier between them.
bool AreSiblings(const Graph& graph, const Node& first, const Node& second);

// Moves each such node up to the first of its siblings.
void GatherSiblings(Graph& graph);

}  // namespace infer

#endif  // INFER_SRC_PLAN_JOIN_PRODUCTS_H_
