#include <vector>
#include "ops/convolution/pooling.h"
#include "ops/reduction/reduction.h"
#include "plan/lowering_rules.h"

namespace infer {
namespace {

Expr SeparateReduction(Rewriter& r, const Node& node, const op::Reduce& reduce,
                       const Fact& result) {
  const Fact x = r.fact(node.inputs[0]);
  // A mean of integers would truncate twice.
  if (x.type != ElementType::kF32 || reduce.kind == op::ReduceKind::kProduct ||
      (node.inputs.size() > 1 && !r.fact(node.inputs[1]).value))
    return {};
  std::vector<Ints> runs;
  for (const int64_t axis : reduce.Resolve(FactList(r.builder().graph(), node.inputs))) {
    if (runs.empty() || !x.dims().Product(runs.back().back() + 1, axis).Is(1)) runs.emplace_back();
    runs.back().push_back(axis);
  }
  if (runs.size() < 2) return {};
  // The outer axes first, whose rows are long.
  Expr y = r.expr(node.inputs[0]);
  for (const Ints& axes : runs) {
    if (!x.dims().Product(axes.front(), axes.back() + 1).Is(1))
      y = Reduce(reduce.kind, y, axes, true);
  }
  return ReshapeToDims(y, result.dims());
}

// The pool along the axes [begin, end) alone.
op::Pool PoolAlong(op::Pool pool, int begin, int end) {
  op::Window& window = pool.window;
  for (Ints* list :
       {&window.size, &window.strides, &window.dilations, &window.pads_begin, &window.pads_end}) {
    if (!list->empty()) *list = std::span<const int64_t>(*list).subspan(begin, end - begin);
  }
  return pool;
}

Expr SeparatePool(Rewriter& r, const Node& node, const op::Pool& pool, const Fact& result) {
  const Fact x = r.fact(node.inputs[0]);
  if (x.type != ElementType::kF32 || x.rank() != 5 || !x.is_static() || x.count() == 0 ||
      result.count() == 0)
    return {};
  const Shape& in = x.shape;
  const Expr images = Reshape(r.expr(node.inputs[0]), {in[0] * in[1], in[2], in[3], in[4]});
  const Expr planes = Reshape(r.Emit(PoolAlong(pool, 1, 3), {images.id()}),
                              {in[0], in[1], Count(result.shape, 2, 5)});
  return Reshape(r.Emit(PoolAlong(pool, 0, 1), {planes.id()}), result.shape);
}

}  // namespace

Expr SeparateAxes(Rewriter& r, const Node& node, const Fact& result) {
  if (const auto* reduce = node.op.As<op::Reduce>())
    return SeparateReduction(r, node, *reduce, result);
  const auto* pool = node.op.As<op::Pool>();
  return pool != nullptr ? SeparatePool(r, node, *pool, result) : Expr();
}

}  // namespace infer
