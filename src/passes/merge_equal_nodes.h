#ifndef INFER_PASSES_MERGE_EQUAL_NODES_H_
#define INFER_PASSES_MERGE_EQUAL_NODES_H_

#include "graph/graph.h"

namespace infer {

// Keeps the first of the nodes that apply one op to the same operands. Small constants count as the
// same if their elements are. It comes last, since a result with several readers is not fused.
void MergeEqualNodes(Graph& graph);

}  // namespace infer

#endif  // INFER_PASSES_MERGE_EQUAL_NODES_H_
