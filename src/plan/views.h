#ifndef INFER_PLAN_VIEWS_H_
#define INFER_PLAN_VIEWS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace infer {

// If the node's result is a run of its first operand's bytes, where that run starts, whatever the
// open sizes are.
std::optional<int64_t> ViewOffset(const Graph& graph, const Node& node);

// The scatters and appends that lead from `input` to `output`, with only views between them, the
// last first. None if `output` comes about in another way.
std::vector<const Node*> UpdatesBetween(const Graph& graph, ValueId input, ValueId output);

// Whether such a node leaves its operand's elements as they are.
bool Appends(const Node& node);

}  // namespace infer

#endif  // INFER_PLAN_VIEWS_H_
