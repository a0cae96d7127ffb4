// Inline ops that sum, average or otherwise gather values along axes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "ops/movement/reshape.h"
#include "ops/product/algebra.h"
#include "ops/reduction/reduction.h"

namespace infer::keras {
namespace {

using Fold = op::ReduceKind;

// The axes of a reduction, and whether they stay.
struct Reduction {
  Reduction(const OpCall& c, Expr x)
      : axes(ListedAxes(c, x, "axis axes reduction_indices")), keep(c.Flag("keepdims keep_dims")) {}

  Expr Of(Fold kind, Expr x) const { return Reduce(kind, x, axes, keep); }
  Expr Kept(Fold kind, Expr x) const { return Reduce(kind, x, axes, true); }

  Ints axes;
  bool keep;
};

bool SkipsNan(const OpCall& c) { return c.name().starts_with("Nan") && IsFloat(c.x().type()); }

// The operand, with `neutral` for each NaN that the op skips.
Expr Skipping(const OpCall& c, double neutral) {
  const Expr x = c.x();
  return SkipsNan(c) ? Where(Equal(x, x), x, neutral) : x;
}

template <Fold kKind>
Expr TotalOp(const OpCall& c) {
  Expr x = Skipping(c, kKind == Fold::kSum ? 0 : 1);
  // On TensorFlow, a dtype only keeps a product from widening.
  if (c.keras3() && !c.Has("dtype")) x = Cast(x, TotalTypeFor(x.type()));
  return Reduction(c, x).Of(kKind, x);
}

template <Fold kKind>
Expr ExtremeOp(const OpCall& c) {
  const Expr x = c.x();
  const Reduction reduction(c, x);
  const Expr y = reduction.Of(kKind, Skipping(c, kKind == Fold::kMax ? -kInfinity : kInfinity));
  if (SkipsNan(c)) {
    return Where(reduction.Of(Fold::kMax, Equal(x, x)), y,
                 std::numeric_limits<double>::quiet_NaN());
  }
  // Bools meet it as integers, so a negative one is less than false.
  const ElementType type = x.type() == ElementType::kBool ? ElementType::kI32 : x.type();
  const Expr initial = c.Operand("initial", type);
  if (!initial) return y;
  return Cast(kKind == Fold::kMax ? Max(Cast(y, type), initial) : Min(Cast(y, type), initial),
              x.type());
}

template <bool kAny>
Expr TruthOp(const OpCall& c) {
  const Reduction reduction(c, c.x());
  return ReduceBools(kAny, c.x(), IntsConstant(c.builder(), reduction.axes), reduction.keep);
}

// Of the values whose place in the operand holds no NaN, if the op skips those.
Expr MeanOfPresent(const OpCall& c, Expr values, const Ints& axes, bool keep) {
  if (!SkipsNan(c)) return Reduce(Fold::kMean, values, axes, keep);
  const Expr present = Equal(c.x(), c.x());
  return Reduce(Fold::kSum, Where(present, values, 0), axes, keep) /
         Reduce(Fold::kSum, Cast(present, values.type()), axes, keep);
}

Expr MeanOp(const OpCall& c) {
  const Reduction reduction(c, c.x());
  if (c.name() == "Nanmean" && reduction.axes.empty() && c.Has("axis")) return c.x();
  return MeanOfPresent(c, c.keras3() ? c.real_x() : c.x(), reduction.axes, reduction.keep);
}

Expr VarianceOf(const OpCall& c, Expr x, const Reduction& reduction) {
  const Expr deviation = x - MeanOfPresent(c, x, reduction.axes, true);
  return MeanOfPresent(c, deviation * deviation, reduction.axes, reduction.keep);
}

template <bool kRoot>
Expr SpreadOp(const OpCall& c) {
  const Expr x = c.real_x();
  const Expr variance = VarianceOf(c, c.name() == "Var" ? Widen(x) : x, Reduction(c, x));
  return Cast(kRoot ? Unary(op::UnaryKind::kSqrt, variance) : variance, x.type());
}

Exprs MomentsOp(const OpCall& c) {
  // In one process these change nothing, for reals.
  if (c.Flag("synchronized") && !IsFloat(c.x().type()))
    return {c.Refuse(Unsupported("synchronized moments of integers"))};
  c.Find("shift");
  const Expr x = Widen(c.x());
  const Reduction reduction(c, x);
  Exprs moments = {reduction.Of(Fold::kMean, x), VarianceOf(c, x, reduction)};
  for (Expr& moment : moments) {
    const double most = HighestOf(ElementType::kF16);
    if (c.keras3() && x.type() != c.x().type()) moment = Max(Min(moment, most), -most);
    moment = Cast(moment, c.x().type());
    // TensorFlow squeezes by the list of axes, and an empty one means all of size 1.
    if (reduction.axes.empty() && !reduction.keep)
      moment = Emit(c.builder(), op::Squeeze{}, {moment});
  }
  return moments;
}

Expr AverageOp(const OpCall& c) {
  const Argument given = c.Find({1, "weights"});
  if (given.empty()) return MeanOp(c);
  const Exprs both = c.Promoted({c.Find({0, "x"}), given}, Promotion::kStrongReal);
  const Reduction reduction(c, both[0]);
  Expr weights = both[1];
  if (c.Has("axis") && RankOf(weights) != RankOf(both[0])) {
    weights = AlongAxis(weights, both[0], AxisOf(both[0], c.Integer("axis", 0)));
    return reduction.Of(Fold::kSum, both[0] * weights) / Reduce(Fold::kSum, both[1], {0}, false);
  }
  return reduction.Of(Fold::kSum, both[0] * weights) /
         Reduction(c, weights).Of(Fold::kSum, weights);
}

Expr LogSumExpOp(const OpCall& c) {
  const Expr x = Widen(c.real_x());
  const Reduction reduction(c, x);
  const Expr largest = reduction.Kept(Fold::kMax, x);
  const Expr shift = Where(Less(Unary(op::UnaryKind::kAbs, largest), kInfinity), largest, 0);
  const Expr sum = reduction.Kept(Fold::kSum, Unary(op::UnaryKind::kExp, x - shift));
  const Expr y = Cast(Unary(op::UnaryKind::kLog, sum) + shift, c.real_x().type());
  return reduction.keep ? y : Squeeze(y, reduction.axes);
}

Expr CountNonZeroOp(const OpCall& c) {
  const ElementType type = c.Type("dtype", c.keras3() ? ElementType::kI32 : ElementType::kI64);
  const Expr flags = Cast(Cast(c.x(), ElementType::kBool), ElementType::kI64);
  return Cast(Reduction(c, flags).Of(Fold::kSum, flags), type);
}

Expr VectorNorm(Expr x, double order, const Ints& axes, bool keep) {
  if (order == 2) return Unary(op::UnaryKind::kSqrt, Reduce(Fold::kSum, x * x, axes, keep));
  const Expr size = Unary(op::UnaryKind::kAbs, x);
  if (std::isinf(order)) return Reduce(order > 0 ? Fold::kMax : Fold::kMin, size, axes, keep);
  if (order == 0) return Reduce(Fold::kSum, Cast(Not(Equal(x, 0)), x.type()), axes, keep);
  if (order == 1) return Reduce(Fold::kSum, size, axes, keep);
  const auto raised = [](Expr base, double exponent) {
    return Binary(op::BinaryKind::kPow, base, ScalarLike(base, exponent));
  };
  return raised(Reduce(Fold::kSum, raised(size, order), axes, keep), 1 / order);
}

Expr KeptNorm(const OpCall& c, Expr x) {
  const Reduction reduction(c, x);
  const std::string& named = c.Find("ord").json->text();
  const bool euclidean = !c.Has("ord") || named == "fro" || named == "euclidean";
  // Without axes TensorFlow sees a vector, and Keras 3 a matrix.
  const bool matrix = reduction.axes.size() == 2 && (c.keras3() || c.Has("axis"));
  if (euclidean || (!matrix && named.empty())) {
    return VectorNorm(x, euclidean ? 2 : c.Number("ord", 2), reduction.axes, true);
  }
  if (!matrix) return c.Refuse(Invalid("a vector has no norm '", named, "'"));
  const double order = named.empty() ? c.Number("ord", 2) : 2;
  if (std::abs(order) != 1 && !std::isinf(order)) {
    return c.Refuse(Unsupported("a norm from singular values"));
  }
  const int summed = std::isinf(order) ? 1 : 0;
  const Expr sums = VectorNorm(x, 1, {reduction.axes[summed]}, true);
  return reduction.Kept(order > 0 ? Fold::kMax : Fold::kMin, sums);
}

Expr NormOp(const OpCall& c) {
  const Expr norm = KeptNorm(c, c.keras3() ? c.real_x() : c.x());
  const Reduction reduction(c, c.x());
  return reduction.keep ? norm : Squeeze(norm, reduction.axes);
}

Expr NormalizeOp(const OpCall& c) {
  const Expr x = RankOf(c.x()) == 0 && c.keras3() ? Flattened(c.x()) : c.x();
  const Ints axes = ListedAxes(c, x, "axis dim");
  const double epsilon = c.Number("epsilon", c.keras3() ? 1e-7 : 1e-12);
  const double order = c.Number("order", 2);
  if (order != 2) {
    if (axes.size() != 1) return c.Refuse(Unsupported("the order ", order, " over several axes"));
    const Expr real = Cast(x, c.types().Real(x.type()));
    return real / Max(VectorNorm(real, order, axes, true), epsilon);
  }
  const Expr squares = Reduce(Fold::kSum, x * x, axes, true);
  return x * (c.keras3() ? Min(Rsqrt(squares), 1 / epsilon) : Rsqrt(Max(squares, epsilon)));
}

template <bool kProduct>
Expr RunningOp(const OpCall& c) {
  Expr x = Skipping(c, kProduct ? 1 : 0);
  if (SkipsNan(c)) x = Max(Min(x, HighestOf(x.type())), LowestOf(x.type()));
  x = Cast(x, c.Type("dtype", x.type()));
  if (x.type() == ElementType::kBool) x = Cast(x, ElementType::kI32);
  const Expr axis = IntConstant(c.builder(), AxisOrFlatten(c, x));
  const bool exclusive = c.Flag("exclusive");
  const bool reverse = c.Flag("reverse");
  if (c.name() == "cumulative_logsumexp") {
    return Emit(c.builder(), op::Accumulate{op::Accumulation::kLogSumExp, exclusive, reverse},
                {x, axis});
  }
  if (!kProduct) return Emit(c.builder(), op::CumSum{exclusive, reverse}, {x, axis});
  return Emit(c.builder(), op::Accumulate{op::Accumulation::kProduct, exclusive, reverse},
              {x, axis});
}

Expr DifferenceOp(const OpCall& c) {
  Expr x = c.x();
  const int64_t axis = c.Integer("axis", -1);
  for (int64_t left = c.Integer("n", 1); left > 0 && c.builder().ok(); --left) {
    const Expr later = Slice(x, axis, 1, kToTheEnd);
    const Expr earlier = Slice(x, axis, 0, -1);
    x = x.type() == ElementType::kBool ? Not(Equal(later, earlier)) : later - earlier;
  }
  return x;
}

Expr TrapezoidOp(const OpCall& c) {
  const int64_t axis = c.Integer("axis", -1);
  const auto ends = [&](Expr values) {
    const Expr moved = MoveAxes(values, {axis}, {-1});
    return std::pair(Slice(moved, -1, 0, -1), Slice(moved, -1, 1, kToTheEnd));
  };
  const auto [left, right] = ends(c.real_x());
  Expr widths = ScalarLike(left, c.Number("dx", 1));
  if (const Expr places = c.Operand("x", left.type())) {
    const auto [from, to] = ends(places);
    widths = to - from;
  }
  return Reduce(Fold::kSum, (left + right) * 0.5 * widths, {-1}, false);
}

Expr ClipByNormOp(const OpCall& c) {
  const double most = std::max(c.Number("clip_norm", 0), 0.0);
  const Expr norm = VectorNorm(c.x(), 2, ListedAxes(c, c.x(), "axes"), true);
  return most > HighestOf(norm.type()) ? c.x() : c.x() * most / Max(norm, most);
}

Exprs NormalizedAndNormOp(const OpCall& c) {
  const Expr norm = KeptNorm(c, c.x());
  return {c.x() / norm, norm};
}

constexpr OpRule kReductionOps[] = {
    {"All reduce_all", TruthOp<false>},
    {"Amax Max Nanmax reduce_max", ExtremeOp<Fold::kMax>},
    {"Amin Min Nanmin reduce_min", ExtremeOp<Fold::kMin>},
    {"Any reduce_any", TruthOp<true>},
    {"Average", AverageOp},
    {"CountNonzero count_nonzero", CountNonZeroOp},
    {"Cumprod Nancumprod cumprod", RunningOp<true>},
    {"Cumsum Nancumsum cumsum cumulative_logsumexp", RunningOp<false>},
    {"Diff", DifferenceOp},
    {"Logsumexp reduce_logsumexp", LogSumExpOp},
    {"Mean Nanmean reduce_mean", MeanOp},
    {"Moments moments", MomentsOp},
    {"Nanprod Prod reduce_prod", TotalOp<Fold::kProduct>},
    {"Nanstd Std reduce_std", SpreadOp<true>},
    {"Nansum Sum reduce_sum", TotalOp<Fold::kSum>},
    {"Nanvar Var reduce_variance", SpreadOp<false>},
    {"Norm norm reduce_euclidean_norm", NormOp},
    {"Normalize l2_normalize linalg.l2_normalize", NormalizeOp},
    {"Ptp",
     [](const OpCall& c) {
       const Reduction reduction(c, c.x());
       return reduction.Of(Fold::kMax, c.x()) - reduction.Of(Fold::kMin, c.x());
     }},
    {"Trapezoid", TrapezoidOp},
    {"clip_by_norm", ClipByNormOp},
    {"zero_fraction",
     [](const OpCall& c) {
       return Reduce(Fold::kMean, Cast(Equal(Flattened(c.x()), 0), ElementType::kF32), {0}, false);
     }},
    {"linalg.normalize", NormalizedAndNormOp},
};

}  // namespace

std::span<const OpRule> ReductionOps() { return kReductionOps; }

}  // namespace infer::keras
