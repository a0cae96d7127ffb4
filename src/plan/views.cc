#include "plan/views.h"

#include <ranges>

#include "base/permutation.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"

namespace infer {

std::optional<int64_t> ViewOffset(const Graph& graph, const Node& node) {
  if (op::IsView(node.op)) return 0;
  if (node.inputs.empty() || node.inputs[0] == kNoValue) return std::nullopt;
  const Fact& x = graph.values[node.inputs[0]];
  if (const auto* transpose = node.op.As<op::Transpose>()) {
    if (KeepsOrder(x.shape, transpose->PermFor(x.rank()))) return 0;
  }
  if (node.op.As<op::Slice>() == nullptr) return std::nullopt;
  const Dims shape = x.dims();
  const auto axes = op::Slice::ResolveOpen(FactList(graph, node.inputs));
  Dim offset = 0;
  bool several = false;  // After an axis that keeps several elements, every axis must be whole.
  for (int i = 0; i < x.rank(); ++i) {
    if (!axes[i].step.Is(1) || (several && !axes[i].count.Is(shape[i]))) return std::nullopt;
    several |= !axes[i].count.Is(1);
    offset = offset * shape[i] + axes[i].start;
  }
  if (offset.is_open()) return std::nullopt;
  return offset.value() * static_cast<int64_t>(SizeOf(x.type));
}

std::vector<const Node*> UpdatesBetween(const Graph& graph, ValueId input, ValueId output) {
  std::vector<const Node*> updates;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.outputs[0] != output) continue;
    if (Appends(node) || node.op.As<op::ScatterNd>() != nullptr ||
        node.op.As<op::ScatterElements>() != nullptr) {
      updates.push_back(&node);
    } else if (!op::IsView(node.op)) {
      break;
    }
    output = node.inputs[0];
  }
  if (output != input) updates.clear();
  return updates;
}

bool Appends(const Node& node) {
  return node.op.As<op::Concat>() != nullptr || node.op.As<op::Pad>() != nullptr;
}

}  // namespace infer
