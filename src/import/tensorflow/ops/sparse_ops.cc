// Sparse tensors, which are coordinates [n, rank], values [n] and a shape. These are the ops that
// feature columns and embeddings are made of.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/ragged.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/movement/reshape.h"
#include "ops/text/lookup.h"

namespace infer::tf {
namespace {

Expr StridesFor(Expr shape) {
  const Expr axes = Iota(DimOf(shape, 0));
  return Reduce(op::ReduceKind::kProduct, Where(Less(Unsqueeze(axes, {1}), axes), shape, 1), {1},
                false);
}

// Each element's position in the dense tensor.
Expr Linear(Expr coordinates, Expr shape) { return SumOver(coordinates * StridesFor(shape), {1}); }

Exprs InOrder(Expr coordinates, Expr values, Expr shape) {
  const Expr order = SortOrder(Linear(coordinates, shape));
  return {Gather(coordinates, order), Gather(values, order), shape};
}

Expr Scattered(op::ScatterMode mode, Expr dense, Expr coordinates, Expr values) {
  return Emit(dense.builder(), op::ScatterNd{mode}, {dense, StrictIndices(coordinates), values});
}

// The elements that have equal keys.
class Groups {
 public:
  explicit Groups(Expr keys)
      : keys_(keys), firsts_(Emit(keys.builder(), op::FirstEqual{}, {keys})) {}

  // The position of each group's first element, by rising key.
  Expr Leaders() const {
    const Expr found = TruePlaces(Equal(firsts_, Iota(DimOf(firsts_, 0))));
    return Gather(found, SortOrder(Gather(keys_, found)));
  }

  // For each element, the sum, the largest or the least of its group's values.
  Expr Combined(op::ScatterMode mode, Expr values) const {
    const Expr start = mode == op::ScatterMode::kAdd ? Filled(values, 0, ShapeOf(values)) : values;
    return Gather(ScatterRows(mode, start, firsts_, values), firsts_);
  }

 private:
  Expr keys_;
  Expr firsts_;
};

Expr ImportSparseToDense(const NodeCall& c) {
  const Expr shape = IndexVector(c[1]);
  const Expr coordinates = RankOf(c[0]) == 2 ? c[0] : Unsqueeze(IndexVector(c[0]), {1});
  const Expr dense = Scattered(op::ScatterMode::kAssign, Expand(c[3], shape), coordinates,
                               Expand(c[2], DimOf(coordinates, 0)));
  return ReshapeKnowing(dense, shape);
}

Exprs ImportSparseReshape(const NodeCall& c) {
  const Expr given = c[2];
  const Expr rest = ProductOf(Where(Less(-1, given), given, 1));
  const Expr shape = Select(Less(given, 0), ProductOf(c[1]) / Max(rest, 1), given);
  const Expr places =
      Require(Equal(ProductOf(shape), ProductOf(c[1])), Unsqueeze(Linear(c[0], c[1]), {1}),
              "the new shape has another number of elements");
  return {Mod(places / Max(StridesFor(shape), 1), Max(shape, 1)), shape};
}

// The elements end up in the order of their rows, and within one as they were.
Exprs ImportFillEmptyRows(const NodeCall& c) {
  const Expr is_empty = Equal(Rows::OfIds(Pick(c[0], 1, 0), Slice(c[2], 0, 0, 1)).counts, 0);
  const Expr added = FindNonZero(is_empty);
  const Expr coordinates = Concat({c[0], PadAxis(added, 1, 0, DimOf(c[0], 1) - 1)}, 0);
  const Expr order = SortOrder(Pick(coordinates, 1, 0));
  const Expr values = Concat({c[1], Expand(c[3], DimOf(added, 0))}, 0);
  const Expr new_places =
      ScatterRows(op::ScatterMode::kAssign, order, order, Iota(DimOf(order, 0)));
  return {Gather(coordinates, order), Gather(values, order), is_empty,
          Slice(new_places, 0, IntsConstant(c.builder(), {0}), DimOf(c[0], 0))};
}

// Divides each segment's row as the node's name says.
Expr Averaged(const NodeCall& c, Expr rows, Expr ids) {
  if (c.OpHas("Sum")) return rows;
  const Expr sizes =
      AlignedLeft(Cast(Max(Rows::OfIds(ids, DimOf(rows, 0)).counts, 1), rows.type()), rows);
  return rows / (c.OpHas("Sqrt") ? Sqrt(sizes) : sizes);
}

Expr SumsAt(Expr places, Expr rows, Expr count) {
  const Expr shape = JoinDims(rows.builder(), {count, DimsOf(rows, 1)});
  return ScatterRows(op::ScatterMode::kAdd, ReshapeKnowing(Filled(rows, 0, shape), shape), places,
                     rows);
}

Expr ImportSparseSegments(const NodeCall& c) {
  c.Flag("sparse_gradient");
  const Expr ids = AsI64(c[2]);
  const Expr count = c.OpHas("WithNum")
                         ? AsSize(c[3])
                         : Slice(JoinDims(c.builder(), {-1, ids}), 0, -1, kToTheEnd) + 1;
  const Expr sums = SumsAt(ids, Widen(Gather(c[0], StrictIndices(c[1]))), count);
  return Cast(Averaged(c, sums, ids), c[0].type());
}

// The second version gives only the rows that were used, and which those are.
Exprs ImportSparseSegmentsGrad(const NodeCall& c) {
  const Expr shares = Gather(Averaged(c, Widen(c[0]), c[2]), StrictIndices(c[2]));
  const Expr sums = Cast(SumsAt(c[1], shares, AsSize(c[3])), c[0].type());
  if (!c.OpHas("V2")) return {sums};
  const Expr used = Gather(c[1], Groups(AsI64(c[1])).Leaders());
  return {Gather(sums, used), used};
}

Expr ImportSparseDenseProduct(const NodeCall& c) {
  const int64_t row_axis = c.Flag("adjoint_a") ? 1 : 0;
  const Expr right = c.Flag("adjoint_b") ? Transpose(c[3], {1, 0}) : c[3];
  const Expr terms =
      Gather(right, StrictIndices(Pick(c[0], 1, 1 - row_axis))) * Unsqueeze(c[1], {1});
  return SumsAt(Pick(c[0], 1, row_axis), terms, AsSize(Pick(c[2], 0, row_axis)));
}

// The dense operand broadcasts.
Expr ImportSparseDenseArithmetic(const NodeCall& c) {
  const Expr rank = DimOf(c[2], 0);
  const Expr dims = PadAxis(ShapeOf(c[3]) - 1, 0, rank - ShapeOf(ShapeOf(c[3])), 0) + 1;
  const Expr others = Emit(c.builder(), op::GatherNd{},
                           {Reshape(c[3], dims), StrictIndices(Where(Less(1, dims), c[0], 0))});
  return c.OpHas("Mul") ? c[1] * others : c.OpHas("Div") ? c[1] / others : c[1] + others;
}

// What has no element is zero in a dense result, even for the largest.
Exprs ImportSparseReduce(const NodeCall& c) {
  Builder& b = c.builder();
  const bool keep_dims = c.Flag("keep_dims");
  const Expr rank = DimOf(c[2], 0);
  const Expr axes = Mod(IndexVector(c[3]), rank);
  const Expr is_kept = Equal(SumOver(AsI64(Equal(Unsqueeze(Iota(rank), {1}), axes)), {1}), 0);
  const Expr coordinates = Where(is_kept, c[0], 0);
  const Expr shape = Where(is_kept, c[2], 1);
  const Groups groups(Linear(coordinates, shape));
  const auto mode = c.OpHas("Max") ? op::ScatterMode::kMax : op::ScatterMode::kAdd;
  const Expr results = groups.Combined(mode, c[1]);
  if (!c.op().ends_with("Sparse")) {
    const Expr dense =
        Scattered(op::ScatterMode::kAssign, Filled(c[1], 0, shape), coordinates, results);
    return {keep_dims ? dense : Emit(b, op::Squeeze{}, {dense, axes})};
  }
  const Expr leaders = groups.Leaders();
  const Expr columns = keep_dims ? Iota(rank) : TruePlaces(is_kept);
  return {Gather(Gather(coordinates, leaders), columns, 1), Gather(results, leaders),
          Gather(shape, columns)};
}

// Where only one of the two has an element, the other counts as zero.
Exprs ImportSparsePair(const NodeCall& c) {
  const Expr shape = Require(Equal(c[2], c[5]), c[2], "the two shapes differ");
  const Expr coordinates = Concat({c[0], c[3]}, 0);
  const Expr values = Concat({c[1], c[4]}, 0);
  const Expr keys = Linear(coordinates, shape);
  const Groups groups(keys);
  const Expr in_both = Less(1, groups.Combined(op::ScatterMode::kAdd, keys * 0 + 1));
  Expr leaders = groups.Leaders();
  Expr results;
  if (c.op() == "SparseAdd") {
    results = groups.Combined(op::ScatterMode::kAdd, values);
    const Expr cancels = And(in_both, Less(AbsOf(results), c[6]));
    leaders = Gather(leaders, TruePlaces(Not(Gather(cancels, leaders))));
  } else if (c.OpHas("Max")) {
    results = Select(in_both, groups.Combined(op::ScatterMode::kMax, values), Max(values, 0));
  } else {
    results = Select(in_both, groups.Combined(op::ScatterMode::kMin, values), Min(values, 0));
  }
  return {Gather(coordinates, leaders), Gather(results, leaders), shape};
}

Expr ImportSparseSoftmax(const NodeCall& c) {
  const Exprs sorted = InOrder(c[0], c[1], c[2]);
  const Groups rows(Linear(Slice(sorted[0], 1, 0, -1), Slice(c[2], 0, 0, -1)));
  const Expr powers =
      Unary(op::UnaryKind::kExp, sorted[1] - rows.Combined(op::ScatterMode::kMax, sorted[1]));
  return powers / rows.Combined(op::ScatterMode::kAdd, powers);
}

Exprs Window(Expr coordinates, Expr values, Expr shape, Expr start, Expr size) {
  const Expr moved = coordinates - start;
  const Expr kept = TruePlaces(
      ReduceBools(false, IsBelow(moved, size), IntsConstant(values.builder(), {1}), false));
  return {Gather(moved, kept), Gather(values, kept), Max(Min(shape - start, size), 0)};
}

// The first parts are longer by one, if the axis does not divide evenly.
Exprs ImportSparseSplit(const NodeCall& c) {
  Builder& b = c.builder();
  const int64_t count = c.Int("num_split");
  b.Fail(count < 1 ? Invalid("it cannot give ", count, " parts") : b.budget().ChargeNodes(count));
  if (!b.ok()) return {};
  const Expr shape = c[3];
  const Expr on_axis = Equal(Iota(DimOf(shape, 0)), Mod(c[0], DimOf(shape, 0)));
  const auto start_of = [&](int64_t part) {
    const Expr parts = IntConstant(b, count);
    const Expr index = IntConstant(b, part);
    return Where(on_axis, shape / parts * index + Min(Mod(shape, parts), index), 0);
  };
  Exprs results(3 * count);
  for (int64_t i = 0; i < count; ++i) {
    if (!b.ok()) return {};
    const Exprs part = Window(c[1], c[2], shape, start_of(i),
                              Select(on_axis, start_of(i + 1) - start_of(i), shape));
    for (int k = 0; k < 3; ++k) results[k * count + i] = part[k];
  }
  return results;
}

Exprs ImportSparseConcat(const NodeCall& c) {
  const int count = c.size() / 3;
  Exprs coordinates = c.List(0, count);
  const Expr rank = DimOf(c[2 * count], 0);
  const Expr on_axis = Equal(Iota(rank), Mod(IntConstant(c.builder(), c.Axis("concat_dim")), rank));
  Expr offset = AsI64(on_axis) * 0;
  for (int i = 0; i < std::ssize(coordinates); ++i) {
    coordinates[i] = coordinates[i] + offset;
    offset = offset + Where(on_axis, c[2 * count + i], 0);
  }
  return InOrder(Concat(coordinates, 0), Concat(c.Inputs(count, 2 * count), 0),
                 Select(on_axis, offset, c[2 * count]));
}

constexpr OpRule kSparseRules[] = {
    {"SparseAdd SparseSparseMaximum SparseSparseMinimum", ImportSparsePair},
    {"SparseConcat", ImportSparseConcat},

    {"SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul", ImportSparseDenseArithmetic},
    {"SparseFillEmptyRows", ImportFillEmptyRows},
    {"SparseReduceMax SparseReduceMaxSparse SparseReduceSum SparseReduceSumSparse",
     ImportSparseReduce},
    {"SparseReorder", [](const NodeCall& c) { return InOrder(c[0], c[1], c[2]); }},
    {"SparseReshape", ImportSparseReshape},
    {"SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN "
     "SparseSegmentSqrtNWithNumSegments SparseSegmentSum SparseSegmentSumWithNumSegments",
     ImportSparseSegments},
    {"SparseSegmentMeanGrad SparseSegmentMeanGradV2 SparseSegmentSqrtNGrad "
     "SparseSegmentSqrtNGradV2 SparseSegmentSumGrad SparseSegmentSumGradV2",
     ImportSparseSegmentsGrad},
    {"SparseSlice", [](const NodeCall& c) { return Window(c[0], c[1], c[2], c[3], c[4]); }},
    {"SparseSoftmax", ImportSparseSoftmax},
    {"SparseSplit", ImportSparseSplit},
    {"SparseTensorDenseAdd",
     [](const NodeCall& c) {
       return Scattered(op::ScatterMode::kAdd, ReshapeKnowing(c[3], IndexVector(c[2])), c[0], c[1]);
     }},
    {"SparseTensorDenseMatMul", ImportSparseDenseProduct},
    {"SparseToDense", ImportSparseToDense},
};

}  // namespace

std::span<const OpRule> SparseRules() { return kSparseRules; }

}  // namespace infer::tf
