// Reductions: along axes, running, by segments and into bins.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/loops.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

using op::ReduceKind;
using op::ScatterMode;

template <ReduceKind kKind>
Expr ImportReduce(const NodeCall& c) {
  return ReduceOver(kKind, c[0], IndexVector(c[1]), c.Flag("keep_dims"));
}

Expr ImportAllOrAny(const NodeCall& c) {
  return ReduceBools(c.op() == "Any", c[0], IndexVector(c[1]), c.Flag("keep_dims"));
}

Expr ImportEuclideanNorm(const NodeCall& c) {
  const Expr x = Widen(c[0]);
  const Expr sum = ReduceOver(ReduceKind::kSum, x * x, IndexVector(c[1]), c.Flag("keep_dims"));
  const Expr real = IsFloat(sum.type()) ? sum : Cast(sum, ElementType::kF64);
  return Cast(Unary(op::UnaryKind::kSqrt, real), c[0].type());
}

Expr ImportL2Loss(const NodeCall& c) {
  const Expr x = Widen(c[0]);
  return Cast(Emit(c.builder(), op::Reduce{}, {x * x}) * 0.5, c[0].type());
}

Expr ImportArgReduce(const NodeCall& c) {
  const op::ArgReduce search = {
      .axis = c.AxisOperand(1), .largest = c.op() == "ArgMax", .nan_loses = true};
  return Cast(Emit(c.builder(), search, {c[0]}), c.Type("output_type", kDtInt64));
}

Expr LogAddExp(Expr a, Expr b) {
  const Expr high = Max(a, b);
  const Expr sum = high + Unary(op::UnaryKind::kSoftplus, Min(a, b) - high);
  return Select(Equal(AbsOf(high), kInfinity), high, sum);
}

// Cumprod and CumulativeLogsumexp, a slice at a time.
Expr ImportRunning(const NodeCall& c) {
  const bool product = c.op() == "Cumprod";
  const bool exclusive = c.Flag("exclusive");
  const bool reverse = c.Flag("reverse");
  Expr x = Transpose(AroundAxis(Widen(c[0]), c.AxisOperand(1)), {1, 0, 2});
  if (reverse) x = Reverse(x, 0);
  const auto step = [&](const Trip& trip) {
    const Expr before = trip.carried[0];
    const Expr slice = Gather(trip.Outer(x), trip.index);
    const Expr after = product ? before * slice : LogAddExp(before, slice);
    return Exprs{trip.condition, after, exclusive ? before : after};
  };
  const Expr start = Filled(x, product ? 1 : -kInfinity, DimsOf(x, 1));
  Expr y = BuildLoop(c.builder(), AsScalar(DimOf(x, 0)), {}, {start}, 2, step)[1];
  y = Reshape(y, ShapeOf(x));
  if (reverse) y = Reverse(y, 0);
  return Cast(ReshapeKnowing(Transpose(y, {1, 0, 2}), ShapeOf(c[0])), c[0].type());
}

ScatterMode SegmentModeOf(const NodeCall& c) {
  if (c.OpHas("Max")) return ScatterMode::kMax;
  if (c.OpHas("Min")) return ScatterMode::kMin;
  return c.OpHas("Prod") ? ScatterMode::kMul : ScatterMode::kAdd;
}

// `count` rows that start as `start`. What has a negative id is dropped.
Expr IntoSegments(ScatterMode mode, Expr start, Expr count, Expr ids, Expr data) {
  const Expr row = Slice(ShapeOf(data), 0, ShapeOf(ShapeOf(ids)), ShapeOf(ShapeOf(data)));
  const Expr rows = Expand(start, Concat({count + 1, row}, 0));
  const Expr filled = ScatterRows(mode, rows, Max(AsI64(ids) + 1, 0), data);
  return ReshapeDims(Slice(filled, 0, 1, kToTheEnd), {count, row});
}

Expr NeutralFor(ScatterMode mode, Expr x) {
  if (mode == ScatterMode::kMax) return LowestLike(x);
  return mode == ScatterMode::kMin ? HighestLike(x)
                                   : ScalarLike(x, mode == ScatterMode::kMul ? 1 : 0);
}

Expr ImportUnsortedSegments(const NodeCall& c) {
  const ScatterMode mode = SegmentModeOf(c);
  const Expr data = Widen(c[0]);
  const Expr start = Cast(NeutralFor(mode, c[0]), data.type());
  return Cast(IntoSegments(mode, start, AsSize(c[2]), c[1], data), c[0].type());
}

// The last id says how many there are. One without data is 0, or 1 for a product.
Expr ImportSortedSegments(const NodeCall& c) {
  const ScatterMode mode = SegmentModeOf(c);
  const Expr data = Widen(c[0]);
  const Expr ids = IndexVector(c[1]);
  const Expr count = Slice(JoinDims(c.builder(), {-1, ids}), 0, -1, kToTheEnd) + 1;
  const bool extreme = mode == ScatterMode::kMax || mode == ScatterMode::kMin;
  const Expr start = extreme && IsFloat(data.type())
                         ? ScalarLike(data, mode == ScatterMode::kMax ? -kInfinity : kInfinity)
                         : NeutralFor(mode, data);
  Expr y = IntoSegments(mode, start, count, ids, data);
  const Expr sizes =
      AlignedLeft(IntoSegments(ScatterMode::kAdd, ScalarLike(ids, 0), count, ids, ids * 0 + 1), y);
  if (extreme) y = Where(Less(0, sizes), y, 0);
  if (c.op() == "SegmentMean") y = y / Cast(Max(sizes, 1), y.type());
  return Cast(y, c[0].type());
}

// Without weights each value counts as 1. The values [rows, n] give [rows, size].
Expr IntoBins(Expr values, Expr size, Expr weights, ScatterMode mode) {
  Builder& b = values.builder();
  // Padding gives the ones, so that the weights need not be known to be empty.
  const Expr flat = ReshapeTo(weights, {CountOf(weights)});
  const Expr amounts = Emit(
      b, op::Pad{}, {flat, JoinDims(b, {0, CountOf(values) - CountOf(flat)}), ScalarLike(flat, 1)});
  const Expr bins = Filled(weights, 0, JoinDims(b, {DimOf(values, 0), size + 1}));
  const Expr counted =
      Emit(b, op::ScatterElements{1, mode},
           {bins, StrictIndices(Min(AsI64(values), size)), Reshape(amounts, ShapeOf(values))});
  return Slice(counted, 1, 0, -1);
}

Expr ImportBincount(const NodeCall& c) {
  const bool by_rows = c.op() == "DenseBincount" && RankOf(c[0]) == 2;
  const bool binary = c.Flag("binary_output");
  const Expr values = by_rows ? c[0] : ReshapeTo(c[0], {1, CountOf(c[0])});
  const Expr weights = binary ? Filled(c[2], 0, IntsConstant(c.builder(), {0})) : c[2];
  const Expr bins =
      IntoBins(values, AsSize(c[1]), weights, binary ? ScatterMode::kMax : ScatterMode::kAdd);
  return by_rows ? bins : Squeeze(bins, {0});
}

Expr ImportHistogram(const NodeCall& c) {
  const auto real = [](Expr x) { return Cast(x, ElementType::kF64); };
  const Expr low = Pick(c[1], 0, 0);
  const Expr count = AsSize(c[2]);
  const Expr width = real(Pick(c[1], 0, 1)) / real(count) - real(low) / real(count);
  const Expr values = ReshapeTo(c[0], {1, CountOf(c[0])});
  const Expr bins = AsI64(Min((real(Max(values, low)) - real(low)) / width, real(count - 1)));
  const Expr none = Expand(ScalarConstant(c.builder(), c.Type("dtype", kDtInt32), 0),
                           IntsConstant(c.builder(), {0}));
  return Squeeze(IntoBins(bins, count, none, ScatterMode::kAdd), {0});
}

constexpr OpRule kReductionRules[] = {
    {"All Any", ImportAllOrAny},
    {"ArgMax ArgMin", ImportArgReduce},
    {"Bincount DenseBincount", ImportBincount},
    {"Cumprod CumulativeLogsumexp", ImportRunning},
    {"Cumsum",
     [](const NodeCall& c) {
       return Emit(c.builder(), op::CumSum{c.Flag("exclusive"), c.Flag("reverse")}, {c[0], c[1]});
     }},
    {"EuclideanNorm", ImportEuclideanNorm},
    {"HistogramFixedWidth", ImportHistogram},
    {"L2Loss", ImportL2Loss},
    {"Max", ImportReduce<ReduceKind::kMax>},
    {"Mean", ImportReduce<ReduceKind::kMean>},
    {"Min", ImportReduce<ReduceKind::kMin>},
    {"Prod", ImportReduce<ReduceKind::kProduct>},
    {"SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum", ImportSortedSegments},
    {"Sum", ImportReduce<ReduceKind::kSum>},
    {"UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum",
     ImportUnsortedSegments},
};

}  // namespace

std::span<const OpRule> ReductionRules() { return kReductionRules; }

}  // namespace infer::tf
