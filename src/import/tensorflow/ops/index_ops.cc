// The ops that pick or place elements by indices.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

Expr ImportGather(const NodeCall& c) {
  const Expr x = c[0];
  const Expr indices = StrictIndices(c[1]);
  const int64_t given_batch_dims = c.Axis("batch_dims", 0);
  const int64_t batch_dims = given_batch_dims + (given_batch_dims < 0 ? RankOf(indices) : 0);
  int64_t axis = c.op() == "GatherV2" ? c.AxisOperand(2) : batch_dims;
  if (batch_dims == 0) return Gather(x, indices, axis);
  if (axis < 0) axis += RankOf(x);
  if (batch_dims < 0 || axis < batch_dims || axis >= kToTheEnd) {
    return c.Fail(Invalid("batch_dims cannot be ", given_batch_dims, " with axis ", axis));
  }
  if (axis == batch_dims) {
    return Emit(c.builder(), op::GatherNd{batch_dims}, {x, Unsqueeze(indices, {-1})});
  }
  // As [batch, between, axis, rest].
  const Expr batch = CountOf(x, 0, batch_dims);
  const Expr blocks =
      ReshapeTo(x, {batch, CountOf(x, batch_dims, axis), DimOf(x, axis), CountOf(x, axis + 1)});
  const Expr rows = ReshapeTo(indices, {batch, CountOf(indices, batch_dims), 1});
  const Expr picked = Emit(c.builder(), op::GatherNd{1}, {Transpose(blocks, {0, 2, 1, 3}), rows});
  return ReshapeDims(Transpose(picked, {0, 2, 1, 3}),
                     {DimsOf(x, 0, axis), DimsOf(indices, batch_dims), DimsOf(x, axis + 1)});
}

bool IgnoresBadIndices(const NodeCall& c) {
  return !c.Text("bad_indices_policy", "").empty() &&
         c.Choice("bad_indices_policy", "DEFAULT ERROR IGNORE") == "IGNORE";
}

// Whether each row of i64 coordinates lies inside x, with the last axis kept.
Expr AreInside(Expr coordinates, Expr x) {
  Builder& b = x.builder();
  const Expr dims = Slice(ShapeOf(x), 0, IntsConstant(b, {0}), DimOf(coordinates, -1));
  return ReduceBools(false, IsBelow(coordinates, dims), IntsConstant(b, {-1}), true);
}

Expr ImportGatherNd(const NodeCall& c) {
  Builder& b = c.builder();
  if (!IgnoresBadIndices(c)) return Emit(b, op::GatherNd{}, {c[0], StrictIndices(c[1])});
  const Expr coordinates = AsI64(c[1]);
  const Expr inside = AreInside(coordinates, c[0]);
  const Expr picked = Emit(b, op::GatherNd{}, {c[0], Where(inside, coordinates, 0)});
  return Where(AlignedLeft(Squeeze(inside, {-1}), picked), picked, 0);
}

Expr ImportOneHot(const NodeCall& c) {
  return MarkIndices(AsI64(c[0]), IndexVector(c[1]), c.Axis("axis", -1), c[2], c[3]);
}

Exprs ImportDynamicPartition(const NodeCall& c) {
  const Expr ids = ReshapeTo(c[1], {CountOf(c[1])});
  const Expr rows = ReshapeDims(c[0], {CountOf(c[1]), DimsOf(c[0], RankOf(c[1]))});
  Exprs parts;
  for (int64_t i = 0, count = c.Int("num_partitions"); i < count && c.builder().ok(); ++i) {
    parts.push_back(Gather(rows, Squeeze(FindNonZero(Equal(ids, static_cast<double>(i))), {1})));
  }
  return parts;
}

Expr ImportDynamicStitch(const NodeCall& c) {
  const int count = c.size() / 2;
  Exprs places = c.List(0, count);
  Exprs rows;
  for (int i = 0; i < std::ssize(places); ++i) {
    const Expr data = c[count + i];
    rows.push_back(ReshapeDims(data, {CountOf(places[i]), DimsOf(data, RankOf(places[i]))}));
    places[i] = AsI64(ReshapeTo(places[i], {CountOf(places[i])}));
  }
  const Expr all_places = Concat(places, 0);
  const Expr all_rows = Concat(rows, 0);
  const Expr last =
      Reduce(op::ReduceKind::kMax, JoinDims(c.builder(), {-1, all_places}), {0}, true);
  const Expr shape = JoinDims(c.builder(), {last + 1, DimsOf(all_rows, 1)});
  return ScatterRows(op::ScatterMode::kAssign, ReshapeKnowing(Filled(all_rows, 0, shape), shape),
                     all_places, all_rows);
}

Expr ImportUnravelIndex(const NodeCall& c) {
  const Expr dims = AsI64(c[1]);
  // An axis's stride is the product of the dimensions after it.
  const Expr axes = Iota(DimOf(dims, 0));
  const Expr strides = Reduce(op::ReduceKind::kProduct,
                              Where(Less(Unsqueeze(axes, {1}), axes), dims, 1), {1}, false);
  const Expr flat = Unsqueeze(AsI64(c[0]), {0});
  return Cast(Mod(flat / AlignedLeft(strides, flat), AlignedLeft(dims, flat)), c[0].type());
}

constexpr OpRule kIndexRules[] = {
    {"DynamicPartition", ImportDynamicPartition},
    {"DynamicStitch ParallelDynamicStitch", ImportDynamicStitch},
    {"Gather GatherV2 ResourceGather", ImportGather},
    {"GatherNd ResourceGatherNd", ImportGatherNd},
    {"InvertPermutation",
     [](const NodeCall& c) {
       return ScatterRows(op::ScatterMode::kAssign, c[0], c[0],
                          Cast(Iota(DimOf(c[0], 0)), c[0].type()));
     }},
    {"OneHot", ImportOneHot},
    {"ScatterNd ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterMax TensorScatterMin "
     "TensorScatterSub TensorScatterUpdate",
     ScatterByName},
    {"UnravelIndex", ImportUnravelIndex},
};

}  // namespace

Expr ScatterByName(const NodeCall& c) {
  using enum op::ScatterMode;
  Builder& b = c.builder();
  const bool into_zeros = c.op() == "ScatterNd";
  Expr updates = c[into_zeros ? 1 : 2];
  Expr coordinates = c[into_zeros ? 0 : 1];
  const Expr x = into_zeros ? Filled(updates, 0, IndexVector(c[2])) : c[0];
  op::ScatterMode mode = c.OpHas("Max")      ? kMax
                         : c.OpHas("Min")    ? kMin
                         : c.OpHas("Update") ? kAssign
                                             : kAdd;
  if (c.OpHas("Sub")) updates = ScalarLike(updates, 0) - updates;
  if (x.type() == ElementType::kBool && mode == kAdd) mode = kMax;
  // A vector holds one coordinate for each update.
  if (coordinates.fact().rank() == 1) coordinates = Unsqueeze(coordinates, {1});
  if (!IgnoresBadIndices(c)) {
    return Emit(b, op::ScatterNd{mode}, {x, StrictIndices(coordinates), updates});
  }
  // What is outside goes to a spare row in front.
  coordinates = AsI64(coordinates);
  const Expr shift = AsI64(Equal(Iota(DimOf(coordinates, -1)), 0));
  const Expr moved = Where(AreInside(coordinates, x), coordinates + shift, 0);
  return Slice(Emit(b, op::ScatterNd{mode}, {PadAxis(x, 0, 1, 0), moved, updates}), 0, 1,
               kToTheEnd);
}

std::span<const OpRule> IndexRules() { return kIndexRules; }

}  // namespace infer::tf
