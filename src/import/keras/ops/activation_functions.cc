#include "import/keras/ops/activation_functions.h"

#include "import/kit/idioms.h"
#include "ops/reduction/reduction.h"
#include "ops/reduction/selection.h"

namespace infer::keras {

Expr Rectified(Expr x, double slope, std::optional<double> cap, double threshold) {
  if (!cap && threshold == 0 && slope != 0) {
    return Unary(op::UnaryKind::kLeakyRelu, x, static_cast<float>(slope));
  }
  Expr y = threshold == 0 ? x : Where(Less(threshold, x), x, 0);
  if (cap && (x.type() == ElementType::kF64 || *cap < 0)) {
    y = Max(Min(y, *cap), 0);
  } else if (cap || threshold == 0) {
    y = Unary(op::UnaryKind::kClamp, y, 0, static_cast<float>(cap.value_or(kInfinity)));
  }
  return slope == 0 ? y : y + Min(x - threshold, 0) * slope;
}

Expr Celu(Expr x, double alpha) {
  if (alpha == 1) return Unary(op::UnaryKind::kElu, x, 1);
  return Relu(x) + Unary(op::UnaryKind::kExpm1, Min(x, 0) / alpha) * alpha;
}

Expr Glu(Expr x, int64_t axis) {
  const Exprs halves = SplitEvenly(x, axis, 2);
  if (halves.size() != 2) return {x.builder(), kNoValue};
  return halves[0] * Unary(op::UnaryKind::kSigmoid, halves[1]);
}

Expr HardShrink(Expr x, double threshold) {
  return Where(Less(threshold, Unary(op::UnaryKind::kAbs, x)), x, 0);
}

Expr SoftShrink(Expr x, double threshold) {
  return Select(Less(threshold, x), x - threshold, Where(Less(x, -threshold), x + threshold, 0));
}

Expr SparsePlus(Expr x) {
  const Expr rise = Relu(x + 1);
  return Select(Less(x, 1), rise * rise * 0.25, x);
}

Expr SquarePlus(Expr x, double b) { return (x + Unary(op::UnaryKind::kSqrt, x * x + b)) * 0.5; }

Expr Sparsemax(Expr x, int64_t axis, bool from_running_sums) {
  Builder& b = x.builder();
  const Expr sorted = Emit(b, op::TopK{axis}, {x, DimOf(x, axis)});
  const Expr sums = Emit(b, op::CumSum{}, {sorted, IntConstant(b, axis)});
  const Expr places = AlongAxis(Cast(Iota(DimOf(x, axis)) + 1, x.type()), x, axis);
  const Expr support = Less(0, sorted - (sums - 1) / places);
  const auto total = [&](Expr terms) { return Reduce(op::ReduceKind::kSum, terms, {axis}, true); };
  const Expr mass = total(Where(support, from_running_sums ? sums : sorted, 0));
  return Relu(x - (mass - 1) / total(Cast(support, x.type())));
}

}  // namespace infer::keras
