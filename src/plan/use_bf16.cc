#include "plan/use_bf16.h"

#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"
#include "ops/product/quantized.h"

namespace infer {
namespace {

template <typename Product>
bool LowerAs(const Graph& graph, Node& node, const Cpu& cpu, bool reorder_arithmetic) {
  if (node.op.As<Product>() == nullptr) return false;
  Product product = *node.op.As<Product>();
  const Fact& weights = graph.values[node.inputs[1]];
  const Fact x = Fact::Of(weights.type, graph.values[node.inputs[0]].dims().values());
  const Fact* const present[] = {&x, &weights};
  if (weights.type != ElementType::kF32 || !op::QuantizedLinear::Suits(product, weights) ||
      !GainsFromBf16(node.op, {present}, cpu, reorder_arithmetic)) {
    return false;
  }
  const op::Activation activation = std::exchange(product.activation, {});
  node.op = lowered::Bf16Linear{product, activation};
  return true;
}

}  // namespace

void UseBf16(Graph& graph, const Cpu& cpu, bool reorder_arithmetic) {
  // Fewer queries do not repay converting the keys and the values.
  constexpr int64_t kFewestQueries = 32;
  std::vector<int> other_uses = graph.CountUses();
  std::vector<Node*> products;
  for (Node& node : graph.nodes) {
    if (const auto* found = node.op.As<lowered::StridedAttention>()) {
      lowered::StridedAttention attention = *found;
      attention.bf16 =
          !attention.grids && attention.product[attention.product.rank() - 2] >= kFewestQueries;
      node.op = attention;
    }
    if (!LowerAs<op::Conv>(graph, node, cpu, reorder_arithmetic) &&
        !LowerAs<op::MatMul>(graph, node, cpu, reorder_arithmetic))
      continue;
    products.push_back(&node);
    for (const size_t operand : {op::QuantizedLinear::kX, op::QuantizedLinear::kResidual}) {
      if (operand < node.inputs.size() && node.inputs[operand] != kNoValue)
        --other_uses[node.inputs[operand]];
    }
  }
  for (Node* node : products) {
    if (other_uses[node->outputs[0]] > 0) continue;
    lowered::Bf16Linear linear = *node->op.As<lowered::Bf16Linear>();
    graph.values[node->outputs[0]].type = linear.to = ElementType::kBf16;
    node->op = linear;
  }
}

}  // namespace infer
