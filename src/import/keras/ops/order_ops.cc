// Inline ops that sort values or look for their places.

#include <algorithm>
#include <limits>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/encodings.h"
#include "import/keras/ops/op_call.h"
#include "import/kit/name_list.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/reduction.h"
#include "ops/reduction/selection.h"

namespace infer::keras {
namespace {

Expr Orderable(Expr x) { return x.type() == ElementType::kBool ? Cast(x, ElementType::kU8) : x; }

template <bool kLargest>
Expr PlaceOfExtremeOp(const OpCall& c) {
  const Expr given = c.x();
  const bool skips = c.name().starts_with("Nan") && IsFloat(given.type());
  Expr x = Orderable(given);
  const int64_t axis = AxisOrFlatten(c, x);
  const Expr present = Equal(x, x);
  if (skips) x = Where(present, x, kLargest ? -kInfinity : kInfinity);
  if (c.keras3() && IsFloat(x.type())) {
    // To Keras 3, minus zero is below zero.
    x = Widen(x);
    const Expr minus_zero = And(Equal(x, 0), Less(Unary(op::UnaryKind::kReciprocal, x), 0));
    x = Where(Not(minus_zero), x, -std::numeric_limits<float>::min());
  }
  Expr place = Emit(c.builder(), op::ArgReduce{axis, kLargest}, {x});
  if (skips) place = Where(Reduce(op::ReduceKind::kMax, present, {axis}, false), place, -1);
  if (c.Flag("keepdims")) place = Unsqueeze(place, ListedAxes(c, given));
  return Cast(place, c.Type("output_type", c.keras3() ? ElementType::kI32 : ElementType::kI64));
}

// The values and their places.
Exprs SortedAlong(Expr x, int64_t axis, bool descending) {
  return EmitAll(x.builder(), op::TopK{axis, descending}, {Orderable(x), DimOf(x, axis)}, 2);
}

template <bool kPlaces>
Expr SortOp(const OpCall& c) {
  Expr x = c.x();
  if (c.keras3() && kPlaces && RankOf(x) == 0) x = Flattened(x);
  const int64_t axis = c.keras3() ? AxisOrFlatten(c, x) : c.Integer("axis", -1);
  const std::string_view direction = c.Text("direction", "ASCENDING");
  if (!IsOneOf(direction, "ASCENDING DESCENDING")) {
    return c.Refuse(Invalid("the direction cannot be '", direction, "'"));
  }
  // Ours is stable either way.
  c.Flag("stable");
  const Exprs sorted = SortedAlong(x, axis, direction == "DESCENDING");
  return kPlaces ? Cast(sorted[1], ElementType::kI32) : Cast(sorted[0], x.type());
}

Exprs TopKOp(const OpCall& c) {
  // A sorted result also serves where any order would.
  c.Flag("sorted");
  c.Flag("is_stable");
  const Expr count = c.Has("k") ? c.Indices("k") : IntsConstant(c.builder(), {1});
  const Exprs top = EmitAll(c.builder(), op::TopK{}, {c.x(), count}, 2);
  return {top[0], Cast(top[1], c.Type("index_type", ElementType::kI32))};
}

// Where each quantile lies between the sorted values, by the method's rule.
Expr QuantilePlaces(const OpCall& c, Expr exact) {
  const std::string_view method = c.Text("method", "linear");
  const Expr below = Unary(op::UnaryKind::kFloor, exact);
  const Expr above = Unary(op::UnaryKind::kCeil, exact);
  // Keras saves this one's method, and then does not use it.
  if (c.name() == "Quantile") return exact;
  if (method == "lower") return below;
  if (method == "higher") return above;
  if (method == "nearest") return Unary(op::UnaryKind::kRound, exact);
  if (method == "midpoint") return (below + above) * 0.5;
  return method == "linear" ? exact : c.Refuse(Unsupported("the method '", method, "'"));
}

Expr QuantileOp(const OpCall& c) {
  const std::string_view name = c.name();
  const bool skips = name.starts_with("Nan");
  const bool keep = c.Flag("keepdims");
  if (name == "Nanmedian" && c.Has("axis") && c.Integers("axis").empty()) return c.x();
  Builder& b = c.builder();
  const Expr x = c.real_x();
  Expr shares =
      name.ends_with("edian") ? ScalarConstant(b, ElementType::kF32, 0.5) : c.Needed({1, "q"});
  if (skips || name == "Percentile") shares = Cast(shares, ElementType::kF32);
  if (name.ends_with("ercentile")) shares = shares / 100;

  const Ints axes = ListedAxes(c, x);
  Ints last;
  for (int64_t axis = -axes.rank(); axis < 0; ++axis) last.push_back(axis);
  const Expr moved = MoveAxes(x, axes, last);
  const int64_t kept = RankOf(x) - axes.rank();
  const Expr rows = ReshapeTo(moved, {CountOf(moved, 0, kept), CountOf(moved, kept)});
  const Expr present = Equal(rows, rows);
  const Expr count = Reduce(op::ReduceKind::kSum, Cast(present, ElementType::kI64), {1}, true);
  const Expr sorted = SortedAlong(Where(present, rows, kInfinity), 1, false)[0];

  const Expr top = Cast(Max(count - 1, 0), ElementType::kF64);
  const Expr places = QuantilePlaces(c, top * Flattened(Cast(shares, ElementType::kF64)));
  const auto at = [&](op::UnaryKind rounding) {
    const Expr index = Cast(Max(Min(Unary(rounding, places), top), 0), ElementType::kI64);
    return Widen(Emit(b, op::GatherElements{1}, {sorted, index}));
  };
  const Expr low = at(op::UnaryKind::kFloor);
  const Expr part = Cast(places - Unary(op::UnaryKind::kFloor, places), low.type());
  const Expr blend = low * (ScalarLike(part, 1) - part) + at(op::UnaryKind::kCeil) * part;
  const Expr defined = skips ? Less(0, count) : Equal(count, DimOf(rows, 1));
  Expr y =
      Where(defined, Select(Equal(part, 0), low, blend), std::numeric_limits<double>::quiet_NaN());
  y = ReshapeTo(Transpose(Cast(y, x.type()), {1, 0}), {ShapeOf(shares), DimsOf(moved, 0, kept)});
  Ints restored;
  for (const int64_t axis : axes) restored.push_back(axis + RankOf(shares));
  return keep ? Unsqueeze(y, restored) : y;
}

Expr DigitizeOp(const OpCall& c) {
  const Expr x = IsFloat(c.x().type()) ? Widen(c.x()) : Cast(c.x(), ElementType::kF32);
  return Cast(Bucketized(x, Cast(c.Operand({1, "bins"}, ElementType::kF32), x.type())),
              ElementType::kI32);
}

Expr SearchSortedOp(const OpCall& c) {
  const Exprs both =
      c.Promoted({c.Find({0, "sorted_sequence"}), c.Find({1, "values"})}, Promotion::kWeak);
  const Expr sequence = Unsqueeze(both[0], {-2});
  const Expr values = Unsqueeze(both[1], {-1});
  const bool right = c.Text("side", "left") == "right";
  const Expr passed = right ? LessOrEqual(sequence, values) : Less(sequence, values);
  const ElementType type = c.Type("out_type", ElementType::kI32);
  return Reshape(Reduce(op::ReduceKind::kSum, Cast(passed, type), {-1}, false), ShapeOf(both[1]));
}

Expr IsInOp(const OpCall& c) {
  const auto [x, set] = c.Pair(Promotion::kStrong);
  // A promise that only saves time.
  c.Flag("assume_unique");
  const Expr found = ReduceBools(true, Equal(Unsqueeze(x, {-1}), Flattened(set)),
                                 IntsConstant(c.builder(), {-1}), false);
  return c.Flag("invert") ? Not(found) : found;
}

Exprs NonZeroOp(const OpCall& c) {
  return Unstack(Cast(FindNonZero(c.x()), ElementType::kI32), 1, RankOf(c.x()));
}

template <op::BinaryKind kOrder>
Expr IsSortedOp(const OpCall& c) {
  const Expr x = Flattened(c.x());
  const Expr steps = Binary(kOrder, Slice(x, 0, 0, -1), Slice(x, 0, 1, kToTheEnd));
  return ReduceBools(false, steps, IntsConstant(c.builder(), {0}), false);
}

Exprs UniqueOp(const OpCall& c) {
  if (c.Has("axis") && RankOf(c.x()) != 1) return {c.Refuse(Unsupported("unique rows"))};
  Builder& b = c.builder();
  const Expr x = Flattened(c.x());
  const Exprs sorted = SortedAlong(x, 0, false);
  const Expr places = Iota(DimOf(x, 0));
  const Expr repeats = And(Less(0, places), Equal(sorted[0], Gather(sorted[0], places - 1)));
  const Expr starts = Squeeze(FindNonZero(Not(repeats)), {1});
  Expr first = Gather(sorted[1], starts);
  Expr counts = Slice(Concat({starts, DimOf(x, 0)}, 0), 0, 1, kToTheEnd) - starts;
  const Expr groups =
      Emit(b, op::CumSum{}, {Cast(Not(repeats), ElementType::kI64), IntConstant(b, 0)}) - 1;
  Expr inverse = Gather(groups, SortedAlong(sorted[1], 0, false)[1]);
  if (!c.Flag("sorted", c.keras3())) {
    const Expr order = SortedAlong(first, 0, false)[1];
    first = Gather(first, order);
    counts = Gather(counts, order);
    inverse = Gather(SortedAlong(order, 0, false)[1], inverse);
  }
  const auto fitted = [&](Expr vector, double fill) {
    if (!c.Has("size")) return vector;
    const Expr pads = ReshapeTo(JoinDims(b, {0, c.Indices("size") - DimOf(vector, 0)}), {1, 2});
    return Pad(vector, pads, op::PadMode::kConstant, ScalarLike(vector, fill));
  };
  const ElementType type = c.Type("out_idx", ElementType::kI32);
  Exprs results = {fitted(Gather(x, first), c.Number("fill_value", 0))};
  if (c.Flag("return_index")) results.push_back(Cast(fitted(first, 1), type));
  if (c.Flag("return_inverse", !c.keras3()))
    results.push_back(Cast(Reshape(inverse, ShapeOf(c.x())), type));
  if (c.Flag("return_counts", c.name() == "unique_with_counts"))
    results.push_back(Cast(fitted(counts, 0), type));
  return results;
}

constexpr OpRule kOrderOps[] = {
    {"Argmax Nanargmax argmax", PlaceOfExtremeOp<true>},
    {"Argmin Nanargmin argmin", PlaceOfExtremeOp<false>},
    {"Argsort argsort", SortOp<true>},
    {"Digitize", DigitizeOp},
    {"IsIn", IsInOp},
    {"Median Nanmedian Nanpercentile Nanquantile Percentile Quantile", QuantileOp},
    {"Nonzero", NonZeroOp},
    {"SearchSorted searchsorted", SearchSortedOp},
    {"Sort sort", SortOp<false>},
    {"TopK top_k", TopKOp},
    {"invert_permutation",
     [](const OpCall& c) { return Cast(SortedAlong(c.x(), 0, false)[1], c.x().type()); }},
    {"is_non_decreasing", IsSortedOp<op::BinaryKind::kLessOrEqual>},
    {"is_strictly_increasing", IsSortedOp<op::BinaryKind::kLess>},
    {"Unique unique unique_with_counts", UniqueOp},
};

}  // namespace

std::span<const OpRule> OrderOps() { return kOrderOps; }

}  // namespace infer::keras
