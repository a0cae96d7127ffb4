#include "import/keras/ops/encodings.h"

#include "import/kit/idioms.h"
#include "ops/movement/indexing.h"

namespace infer::keras {

Expr OneHot(Expr indices, Expr depth, int64_t axis) {
  const Expr raised = Unsqueeze(Cast(indices, ElementType::kI64), {axis});
  return Equal(raised, AlongAxis(Iota(depth), raised, axis));
}

Expr CategoryTotals(Expr indices, Expr weights, Expr depth) {
  Builder& b = indices.builder();
  const Expr ids = Cast(indices, ElementType::kI64);
  // One more place takes those that are out of range.
  const Expr zeros = Fill(ScalarLike(weights, 0), {DimsOf(ids, 0, -1), depth + 1});
  const Expr totals = Emit(b, op::ScatterElements{-1, op::ScatterMode::kAdd},
                           {zeros, Max(Min(ids, depth), -1), Expand(weights, ShapeOf(ids))});
  return Slice(totals, -1, 0, -1);
}

Expr Bucketized(Expr x, Expr boundaries) {
  const Expr passed = Not(Less(Unsqueeze(x, {-1}), boundaries));
  return Cast(Reduce(op::ReduceKind::kSum, Cast(passed, ElementType::kI32), {-1}, false),
              ElementType::kI64);
}

}  // namespace infer::keras
