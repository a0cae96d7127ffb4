#include <optional>

#include "kernels/lowered_ops.h"
#include "ops/elementwise/elementwise.h"
#include "ops/product/quantized.h"
#include "plan/lowering_rules.h"

namespace infer {

Expr SumOnGrids(Rewriter& r, const Node& node, const Fact& result) {
  if (node.op.As<op::Quantize>() == nullptr) return {};
  const auto clamp = r.SoleProducer<op::Unary>(node.inputs[0]);
  const op::Activation function = clamp ? clamp->op.function : op::Activation{};
  if (clamp && (function.kind != op::UnaryKind::kClamp || !(function.alpha <= function.beta)))
    return {};
  const auto sum = r.SoleProducer<op::Binary>(clamp ? clamp->inputs[0] : node.inputs[0]);
  if (!sum || sum->op.kind != op::BinaryKind::kAdd) return {};
  const auto a = r.Producer<op::Dequantize>(sum->inputs[0]);
  const auto b = r.Producer<op::Dequantize>(sum->inputs[1]);
  if (!a || !b || !SameShape(r.fact(a->inputs[0]), result) ||
      !SameShape(r.fact(b->inputs[0]), result))
    return {};
  const auto grid_of = [&](const ValueIds& inputs) {
    return op::Grid::Of(r.fact(inputs[1]), r.fact(inputs[2]));
  };
  const std::optional<op::Grid> grids[] = {grid_of(a->inputs), grid_of(b->inputs),
                                           grid_of(node.inputs)};
  if (!grids[0] || !grids[1] || !grids[2]) return {};
  r.Absorb(sum->sources);
  return r.Emit(lowered::GridSum{*grids[0], *grids[1], *grids[2], function},
                {a->inputs[0], b->inputs[0]});
}

}  // namespace infer
