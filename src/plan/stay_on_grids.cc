#include <algorithm>
#include <optional>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "ops/elementwise/elementwise.h"
#include "ops/product/quantized.h"
#include "ops/reduction/reduction.h"
#include "passes/pattern.h"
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
  const std::optional<op::Grid> grids[] = {GridOf(r, a->inputs), GridOf(r, b->inputs),
                                           GridOf(r, node.inputs)};
  if (!grids[0] || !grids[1] || !grids[2]) return {};
  r.Absorb(sum->sources);
  return r.Emit(lowered::GridSum{*grids[0], *grids[1], *grids[2], function},
                {a->inputs[0], b->inputs[0]});
}

Expr ScaleOnGrids(Rewriter& r, const Node& node, const Fact& result) {
  if (node.op.As<op::Quantize>() == nullptr || result.rank() < 2) return {};
  const auto product = r.SoleProducer<op::Binary>(node.inputs[0]);
  const std::optional<op::Grid> to = GridOf(r, node.inputs);
  if (!to || !product || product->op.kind != op::BinaryKind::kMul) return {};
  for (const int side : {0, 1}) {
    const auto x = r.Producer<op::Dequantize>(product->inputs[side]);
    const Fact factors = r.fact(product->inputs[1 - side]);
    const std::optional<op::Grid> from = x ? GridOf(r, x->inputs) : std::nullopt;
    bool suits = from && SameShape(r.fact(x->inputs[0]), result) && factors.dim(-1) > 1;
    for (int axis = factors.rank() == result.rank() ? 1 : 0; axis < factors.rank() - 1; ++axis)
      suits &= factors.dim(axis) == 1;
    if (!suits) continue;
    r.Absorb(product->sources);
    return r.Emit(lowered::GridScale{*from, *to}, {x->inputs[0], product->inputs[1 - side]});
  }
  return {};
}

Expr MeanOnGrid(Rewriter& r, const Node& node, const Fact& result) {
  const auto* reduce = node.op.As<op::Reduce>();
  if (reduce == nullptr || reduce->kind != op::ReduceKind::kMean || node.inputs.size() < 2 ||
      node.inputs[1] == kNoValue)
    return {};
  const auto x = r.Producer<op::Dequantize>(node.inputs[0]);
  const std::optional<op::Grid> grid = x ? GridOf(r, x->inputs) : std::nullopt;
  const Fact image = r.fact(node.inputs[0]);
  const Tensor given = r.fact(node.inputs[1]).value;
  if (!grid || image.rank() != 4 || std::ranges::count(image.shape, 0) > 0 || given.size() != 2)
    return {};
  const int64_t first = (IntegerAt(given, 0) + 4) % 4;
  const int64_t second = (IntegerAt(given, 1) + 4) % 4;
  if (first * second != 2) return {};
  return ReshapeToDims(r.Emit(lowered::GridMean{*grid}, {x->inputs[0]}), result.dims());
}

}  // namespace infer
