// Ops that pick, place or mask elements by position.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/onnx/ops/normalization_ops.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/reduction/selection.h"
#include "ops/text/string_map.h"

namespace infer::onnx {
namespace {

// `scatter` is the IR's op, without its mode.
template <typename Scatter>
Expr ScatterAs(const Site& site, Scatter scatter) {
  constexpr int kMean = 5;
  const int reduction = site.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (reduction != 0 && IsString(site.In(0).type()))
    return site.Fail(Unsupported("a reduction of strings is not supported"));
  if (reduction != kMean) {
    scatter.mode = static_cast<op::ScatterMode>(reduction);
    return site.Emit(scatter, site.AllIn());
  }
  scatter.mode = op::ScatterMode::kAdd;
  const ElementType type = site.In(0).type();
  const ElementType wide = IsFloat(type) ? ElementType::kF64 : ElementType::kI64;
  const Expr x = Cast(site.In(0), wide);
  const Expr updates = Cast(site.In(2), wide);
  const Expr one = ScalarLike(x, 1);
  const Expr sum = site.Emit(scatter, {x, site.In(1), updates});
  const Expr count =
      site.Emit(scatter, {Expand(one, ShapeOf(x)), site.In(1), Expand(one, ShapeOf(updates))});
  return Cast((IsFloat(type) ? sum : sum - Mod(sum, count)) / count, type);
}

Expr ImportScatterElements(Site& site) {
  return ScatterAs(site, op::ScatterElements{site.Int("axis", 0)});
}

Expr ImportCompress(Site& site) {
  const Expr x = site.Has("axis") ? site.In(0) : ReshapeTo(site.In(0), {CountOf(site.In(0))});
  return Gather(x, Squeeze(FindNonZero(site.In(1)), {1}), site.Int("axis", 0));
}

// The zero of strings is the empty one.
Expr ImportNonZero(Site& site) {
  const Expr x = site.In(0);
  return Transpose(FindNonZero(IsString(x.type()) ? Not(Equal(x, 0)) : x), {1, 0});
}

Expr ImportOneHot(Site& site) {
  const int64_t axis = site.Axis("axis", -1);
  const Expr depth = AsScalar(Cast(site.In(1), ElementType::kI64));
  const Expr given = Cast(site.In(0), ElementType::kI64);
  return MarkIndices(Select(Less(given, 0), given + depth, given), depth, axis,
                     Pick(site.In(2), 0, 1), Pick(site.In(2), 0, 0));
}

// Column minus row, over the last two axes.
Expr Diagonals(Expr x) { return Iota(DimOf(x, -1)) - Unsqueeze(Iota(DimOf(x, -2)), {1}); }

Expr ImportTrilu(Site& site) {
  const Expr x = site.In(0);
  const Expr k = site.Optional(1) ? AsScalar(site.In(1)) : IntConstant(site.builder(), 0);
  const Expr diagonals = Diagonals(x);
  return Where(site.Flag("upper", true) ? LessOrEqual(k, diagonals) : LessOrEqual(diagonals, k), x,
               0);
}

Expr ImportEyeLike(Site& site) {
  const Expr x = site.In(0);
  return Cast(Equal(Diagonals(x), IntConstant(site.builder(), site.Int("k", 0))),
              site.Type("dtype", x.type()));
}

Expr Hardmax(Expr x, int64_t axis) {
  Builder& builder = x.builder();
  Expr candidates = x;
  // An empty axis has no element to choose, and one more at the end wins no tie.
  if (x.fact().dim(axis) < 1) {
    candidates = Emit(builder, op::Pad{},
                      {x, IntsConstant(builder, {0, 1}), ScalarLike(x, -kInfinity),
                       IntsConstant(builder, {axis})});
  }
  const Expr best = Emit(builder, op::ArgReduce{.axis = axis, .keep_dims = true}, {candidates});
  return Emit(builder, op::ScatterElements{axis},
              {FilledLike(x, x.type(), 0), best, FilledLike(best, x.type(), 1)});
}

Expr ImportReverseSequence(Site& site) {
  const Expr x = site.In(0);
  const int64_t time_axis = site.Axis("time_axis", 0);
  if (site.Axis("batch_axis", 1) + time_axis != 1 || time_axis * (time_axis - 1) != 0)
    return site.Fail(Invalid("the time and the batch must be the first two axes"));
  const Expr time = Unsqueeze(Iota(DimOf(x, time_axis)), {1 - time_axis});
  const Expr batch = Unsqueeze(Iota(DimOf(x, 1 - time_axis)), {time_axis});
  const Expr lengths = Unsqueeze(site.In(1), {time_axis});
  const Expr source =
      Expand(Select(Less(time, lengths), lengths - time - 1, time), DimsOf(x, 0, 2));
  const Expr place = Expand(batch, DimsOf(x, 0, 2));
  return site.Emit(op::GatherNd{},
                   {x, Stack(time_axis == 0 ? Exprs{source, place} : Exprs{place, source}, 2)});
}

Expr ImportTensorScatter(Site& site) {
  const Expr cache = site.In(0);
  const Expr update = site.In(1);
  const int64_t axis = site.Axis("axis", -2);
  Expr target = AlongAxis(Iota(DimOf(update, axis)), update, axis);
  if (site.Optional(2)) target = target + AlongAxis(site.In(2), update, 0);
  if (site.Choice("mode", {"linear", "circular"}) == 1) target = Mod(target, DimOf(cache, axis));
  return site.Emit(op::ScatterElements{axis}, {cache, Expand(target, ShapeOf(update)), update});
}

Expr ImportTopK(Site& site) {
  const Expr k = site.opset() < 10 ? IntConstant(site.builder(), site.Int("k")) : site.In(1);
  const op::TopK top = {site.Int("axis", -1), site.Flag("largest", true)};
  return site.SetAll(EmitAll(site.builder(), top, {site.In(0), k}, 2));
}

Expr ImportNonMaxSuppression(Site& site) {
  Exprs operands = {site.In(0), site.In(1)};
  for (int i = 2; i < 5; ++i) {
    operands.push_back(site.Optional(i).fact().dim(0) == 0 ? Expr() : site.Optional(i));
  }
  const Exprs padded =
      EmitAll(site.builder(), op::NonMaxSuppression{site.Flag("center_point_box")}, operands, 2);
  return Slice(padded[0], 0, IntsConstant(site.builder(), {0}), padded[1]);
}

// The positions that sort a vector, equal elements in their given order.
Expr SortedOrder(Expr x) {
  return EmitAll(x.builder(), op::TopK{.largest = false}, {x, DimOf(x, 0)}, 2)[1];
}

// Sorts a matrix's rows by one column after another, the last first.
Expr SortedRowOrder(Expr rows) {
  if (rows.fact().dim(1) == 1) return SortedOrder(Squeeze(rows, {1}));
  const auto step = [&](const Trip& trip) {
    const Expr column = Gather(trip.Outer(rows), trip.index * -1 - 1, 1);
    const Expr order = trip.carried[0];
    return Exprs{trip.condition, Gather(order, SortedOrder(Gather(column, order)))};
  };
  return BuildLoop(rows.builder(), AsScalar(DimOf(rows, 1)), {}, {Iota(DimOf(rows, 0))}, 1,
                   step)[0];
}

Expr ImportUnique(Site& site) {
  const Expr x = site.Has("axis") ? site.In(0) : ReshapeTo(site.In(0), {CountOf(site.In(0))});
  const int64_t axis = site.Axis("axis", 0);
  const Expr keys = IsString(x.type()) ? site.Emit(op::RankStrings{}, {x}) : x;
  const Expr rows = site.Has("axis") ? FlattenAt(Transpose(AroundAxis(keys, axis), {1, 0, 2}), 1)
                                     : Unsqueeze(keys, {1});
  const Expr count = DimOf(rows, 0);
  const Expr order = SortedRowOrder(rows);
  const Expr sorted = Gather(rows, order);

  // Each run of equal rows starts with the first of them in x.
  const Expr differs = Not(Equal(Slice(sorted, 0, 1, kToTheEnd), Slice(sorted, 0, 0, -1)));
  const Expr changes = Cast(Reduce(op::ReduceKind::kMax, differs, {1}, false), ElementType::kI64);
  const Expr is_start = Slice(JoinDims(site.builder(), {1, changes}), 0, count * 0, count);
  const Expr starts = Squeeze(FindNonZero(is_start), {1});
  const Expr runs = site.Emit(op::CumSum{}, {is_start, IntConstant(site.builder(), 0)}) - 1;
  Expr firsts = Gather(order, starts);
  Expr inverse = site.Emit(op::ScatterElements{}, {runs, order, runs});
  Expr counts = Slice(Concat({starts, count}, 0), 0, 1, kToTheEnd) - starts;
  if (!site.Flag("sorted", true)) {
    const Expr as_met = SortedOrder(firsts);
    firsts = Gather(firsts, as_met);
    counts = Gather(counts, as_met);
    inverse = Gather(SortedOrder(as_met), inverse);
  }
  return site.SetAll(Exprs{Gather(x, firsts, axis), firsts, inverse, counts});
}

constexpr OpEntry kIndexingOps[] = {
    {"Compress", ImportCompress},
    {"EyeLike", ImportEyeLike},
    {"GatherElements",
     [](Site& site) { return site.Emit(op::GatherElements{site.Int("axis", 0)}, site.AllIn()); }},
    {"GatherND",
     [](Site& site) { return site.Emit(op::GatherNd{site.Int("batch_dims", 0)}, site.AllIn()); }},
    {"Hardmax", [](Site& site) { return AlongSoftmaxAxis(site, Hardmax); }},
    {"NonMaxSuppression", ImportNonMaxSuppression},
    {"NonZero", ImportNonZero},
    {"OneHot", ImportOneHot},
    {"ReverseSequence", ImportReverseSequence},
    {"Scatter", ImportScatterElements},
    {"ScatterElements", ImportScatterElements},
    {"ScatterND", [](Site& site) { return ScatterAs(site, op::ScatterNd{}); }},
    {"TensorScatter", ImportTensorScatter},
    {"TopK", ImportTopK},
    {"Trilu", ImportTrilu},
    {"Unique", ImportUnique},
};

}  // namespace

OpEntries IndexingOps() { return kIndexingOps; }

}  // namespace infer::onnx
