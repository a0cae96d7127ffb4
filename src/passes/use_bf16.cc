#include "passes/use_bf16.h"

#include "kernels/native/native.h"
#include "ops/attention.h"
#include "ops/quantized.h"

namespace infer {
namespace {

template <typename Product>
bool NarrowAs(const Graph& graph, Node& node, Isa isa, bool reorder_arithmetic) {
  if (node.op.As<Product>() == nullptr) return false;
  Product product = *node.op.As<Product>();
  const Fact& weights = graph.values[node.inputs[1]];
  if (weights.type != ElementType::kF32 || !op::NarrowLinear::Suits(product, weights) ||
      !GainsFromBf16(node.op, FactList(graph, node.inputs), isa, reorder_arithmetic)) {
    return false;
  }
  const op::Activation activation = std::exchange(product.activation, {});
  node.op = op::NarrowLinear{.product = product, .activation = activation};
  return true;
}

}  // namespace

void UseBf16(Graph& graph, Isa isa, bool reorder_arithmetic) {
  // Fewer queries do not repay converting the keys and the values.
  constexpr int64_t kFewestQueries = 32;
  std::vector<int> other_uses = graph.CountUses();
  std::vector<Node*> narrowed;
  for (Node& node : graph.nodes) {
    if (const auto* found = node.op.As<op::Attention>()) {
      op::Attention attention = *found;
      attention.bf16 = attention.product[attention.product.rank() - 2] >= kFewestQueries;
      node.op = attention;
    }
    if (!NarrowAs<op::Conv>(graph, node, isa, reorder_arithmetic) &&
        !NarrowAs<op::MatMul>(graph, node, isa, reorder_arithmetic))
      continue;
    narrowed.push_back(&node);
    for (const size_t operand : {op::NarrowLinear::kX, op::NarrowLinear::kResidual}) {
      if (operand < node.inputs.size() && node.inputs[operand] != kNoValue)
        --other_uses[node.inputs[operand]];
    }
  }
  for (Node* node : narrowed) {
    if (other_uses[node->outputs[0]] > 0) continue;
    op::NarrowLinear narrow = *node->op.As<op::NarrowLinear>();
    graph.values[node->outputs[0]].type = narrow.to = ElementType::kBf16;
    node->op = narrow;
  }
}

}  // namespace infer
