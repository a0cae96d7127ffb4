#include "plan/join_products.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ops/product/matmul.h"

namespace infer {
namespace {

bool IsLayerOnOneRow(const Graph& graph, const Node& node) {
  if (node.op.As<op::MatMul>() == nullptr) return false;
  const auto is_fixed = [&](ValueId id) {
    return id == kNoValue || graph.values[id].is_constant();
  };
  const Fact& result = graph.values[node.outputs[0]];
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed) && result.is_static() &&
         result.count() == result.dim(-1);
}

}  // namespace

bool AreSiblings(const Graph& graph, const Node& first, const Node& second) {
  return IsLayerOnOneRow(graph, first) && IsLayerOnOneRow(graph, second) &&
         first.inputs[0] == second.inputs[0];
}

void GatherSiblings(Graph& graph) {
  std::unordered_map<ValueId, size_t> firsts;  // By the row that they read.
  std::vector<std::pair<size_t, size_t>> order;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    order.emplace_back(IsLayerOnOneRow(graph, node)
                           ? firsts.try_emplace(node.inputs[0], index).first->second
                           : index,
                       index);
  }
  if (std::ranges::is_sorted(order)) return;
  std::ranges::sort(order);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (const auto& [place, index] : order) graph.nodes.push_back(std::move(nodes[index]));
}

}  // namespace infer
