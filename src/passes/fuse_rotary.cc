#include <optional>

#include "ops/elementwise/rotary.h"
#include "ops/movement/movement.h"
#include "passes/rules.h"

namespace infer {
namespace {

// What `id` is that half of, along the last axis; or kNoValue.
ValueId WholeOf(Rewriter& r, ValueId id, int half) {
  const auto slice = r.SoleProducer<op::Slice>(id);
  if (!slice) return kNoValue;
  const Dims dims = r.fact(slice->inputs[0]).dims();
  const auto axes = op::Slice::ResolveOpen(FactList(r.builder().graph(), slice->inputs));
  for (int axis = 0; axis < dims.rank(); ++axis) {
    const auto& [start, step, count] = axes[axis];
    const bool is_last = axis == dims.rank() - 1;
    if (!step.Is(1) || !dims[axis].Is(count * (is_last ? 2 : 1)) ||
        !start.Is(count * (is_last ? half : 0)))
      return kNoValue;
  }
  return slice->inputs[0];
}

// The x of Concat(-x[half:], x[:half]), or kNoValue.
ValueId Unswapped(Rewriter& r, ValueId id) {
  const auto concat = r.SoleProducer<op::Concat>(id);
  if (!concat || concat->inputs.size() != 2 || (concat->op.axis + 1) % r.fact(id).rank() != 0)
    return kNoValue;
  const auto negation = r.SoleProducer<op::Unary>(concat->inputs[0]);
  if (!negation || negation->op.function.kind != op::UnaryKind::kNeg) return kNoValue;
  const ValueId x = WholeOf(r, negation->inputs[0], 1);
  return x == WholeOf(r, concat->inputs[1], 0) ? x : kNoValue;
}

std::optional<Rewriter::Found<op::Binary>> ProductGiving(Rewriter& r, ValueId id) {
  auto product = r.SoleProducer<op::Binary>(id);
  return product && product->op.kind == op::BinaryKind::kMul ? product : std::nullopt;
}

}  // namespace

Expr FuseRotary(Rewriter& r, const Node& node, const Fact& result) {
  const auto* sum = node.op.As<op::Binary>();
  if (sum == nullptr || sum->kind != op::BinaryKind::kAdd || result.type != ElementType::kF32 ||
      result.rank() == 0 || result.dim(-1) <= 0)
    return {};
  // Two bits choose a term of the sum, and a factor of that term.
  for (int order = 0; order < 4; ++order) {
    const auto turned = ProductGiving(r, node.inputs[order / 2]);
    const auto kept = ProductGiving(r, node.inputs[1 - order / 2]);
    if (!turned || !kept) return {};
    const ValueId x = Unswapped(r, turned->inputs[order % 2]);
    if (x != kept->inputs[0] && x != kept->inputs[1]) continue;
    const ValueId cos = kept->inputs[x == kept->inputs[0] ? 1 : 0];
    const ValueId sin = turned->inputs[1 - order % 2];
    Dims table = r.fact(cos).dims();
    if (!SameShape(r.fact(x), result) || !SameShape(r.fact(cos), r.fact(sin)) ||
        r.fact(cos).dim(-1) != result.dim(-1))
      return {};
    table.insert(table.begin(), result.rank() - table.rank(), Dim(1));
    r.Absorb(MergeSources(kept->sources, turned->sources));
    return r.Emit(op::Rotary{.by_entry = true}, {x, ReshapeToDims(r.expr(cos), table).id(),
                                                 ReshapeToDims(r.expr(sin), table).id()});
  }
  return {};
}

}  // namespace infer
