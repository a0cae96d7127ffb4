// Sparse tensors, which are coordinates [n, rank], values [n] and a shape. These are the ops that
// feature columns and embeddings are made of.

#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

Expr ProductOf(Expr dims) { return Reduce(op::ReduceKind::kProduct, dims, {0}, true); }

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
  const Expr places = Unsqueeze(Linear(c[0], c[1]), {1});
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

Expr ImportSparseSegments(const NodeCall& c) {
  c.Flag("sparse_gradient");
  const Expr ids = AsI64(c[2]);
  const Expr count = c.OpHas("WithNum")
                         ? AsSize(c[3])
                         : Slice(JoinDims(c.builder(), {-1, ids}), 0, -1, kToTheEnd) + 1;
  const Expr rows = Widen(Gather(c[0], StrictIndices(c[1])));
  const Expr shape = JoinDims(c.builder(), {count, DimsOf(rows, 1)});
  Expr sums =
      ScatterRows(op::ScatterMode::kAdd, ReshapeKnowing(Filled(rows, 0, shape), shape), ids, rows);
  if (!c.OpHas("Sum")) {
    const Expr sizes = AlignedLeft(Cast(Max(Rows::OfIds(ids, count).counts, 1), sums.type()), sums);
    sums = sums / (c.OpHas("Sqrt") ? Sqrt(sizes) : sizes);
  }
  return Cast(sums, c[0].type());
}

Expr ImportSparseDenseProduct(const NodeCall& c) {
  const int64_t row_axis = c.Flag("adjoint_a") ? 1 : 0;
  const Expr right = c.Flag("adjoint_b") ? Transpose(c[3], {1, 0}) : c[3];
  const Expr terms =
      Gather(right, StrictIndices(Pick(c[0], 1, 1 - row_axis))) * Unsqueeze(c[1], {1});
  const Expr shape = JoinDims(c.builder(), {AsSize(Pick(c[2], 0, row_axis)), DimOf(right, 1)});
  return ScatterRows(op::ScatterMode::kAdd, ReshapeKnowing(Filled(terms, 0, shape), shape),
                     Pick(c[0], 1, row_axis), terms);
}

// The dense operand broadcasts.
Expr ImportSparseDenseArithmetic(const NodeCall& c) {
  const Expr rank = DimOf(c[2], 0);
  const Expr dims = PadAxis(ShapeOf(c[3]) - 1, 0, rank - ShapeOf(ShapeOf(c[3])), 0) + 1;
  const Expr others = Emit(c.builder(), op::GatherNd{},
                           {Reshape(c[3], dims), StrictIndices(Where(Less(1, dims), c[0], 0))});
  return c.OpHas("Mul") ? c[1] * others : c.OpHas("Div") ? c[1] / others : c[1] + others;
}

Expr ImportSparseReduceSum(const NodeCall& c) {
  const Expr rank = DimOf(c[2], 0);
  const Expr axes = Mod(IndexVector(c[3]), rank);
  const Expr is_kept = Equal(SumOver(AsI64(Equal(Unsqueeze(Iota(rank), {1}), axes)), {1}), 0);
  const Expr sums = Scattered(op::ScatterMode::kAdd, Filled(c[1], 0, Where(is_kept, c[2], 1)),
                              Where(is_kept, c[0], 0), c[1]);
  return c.Flag("keep_dims") ? sums : Emit(c.builder(), op::Squeeze{}, {sums, axes});
}

Exprs ImportSparseSlice(const NodeCall& c) {
  const Expr moved = c[0] - c[3];
  const Expr kept =
      TruePlaces(ReduceBools(false, IsBelow(moved, c[4]), IntsConstant(c.builder(), {1}), false));
  return {Gather(moved, kept), Gather(c[1], kept), Max(Min(c[2] - c[3], c[4]), 0)};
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

// The sparse columns, and then the dense ones. The operands that follow them are left to the
// caller.
std::vector<Ragged> ColumnsToCross(const NodeCall& c) {
  const auto sparse = static_cast<int>(c.Types("sparse_types").size());
  const auto dense = static_cast<int>(c.Types("dense_types").size());
  c.Int("N", 0);
  std::vector<Ragged> columns;
  for (int i = 0; i < sparse && c.builder().ok(); ++i)
    columns.push_back(
        {c[sparse + i], Rows::OfIds(Pick(c[i], 1, 0), Slice(c[2 * sparse + i], 0, 0, 1))});
  for (int i = 0; i < dense && c.builder().ok(); ++i) {
    const Expr x = c[3 * sparse + i];
    columns.push_back(
        {ReshapeTo(x, {CountOf(x)}), Rows::OfCounts(Expand(DimOf(x, 1), DimOf(x, 0)))});
  }
  if (columns.empty()) c.Fail(Invalid("it has nothing to cross"));
  return columns;
}

// In each row, every choice of one value from each column. The last column changes fastest.
Exprs ImportSparseCross(const NodeCall& c) {
  Builder& b = c.builder();
  const std::vector<Ragged> columns = ColumnsToCross(c);
  if (!b.ok()) return {};
  Expr counts = columns[0].rows.counts * 0 + 1;
  for (const Ragged& column : columns) counts = counts * column.rows.counts;
  Ragged crosses = {{}, Rows::OfCounts(counts)};
  const Expr ids = crosses.rows.Ids();
  Expr rest = crosses.rows.Places(ids);
  const bool is_first_version = c.op() == "SparseCross";
  const bool hashed = is_first_version && c.Flag("hashed_output");
  Exprs parts(columns.size());
  for (size_t i = columns.size(); i-- > 0;) {
    Expr values = columns[i].values;
    if (hashed) {
      values = IsString(values.type()) ? MapStrings(op::text::Hash(), {values})
                                       : Cast(values, ElementType::kU64);
    } else if (!IsString(values.type())) {
      values = AsDecimal(values);
    }
    const Expr choices = Gather(columns[i].rows.counts, ids);
    parts[i] = Gather(values, Gather(columns[i].rows.starts, ids) + Mod(rest, choices));
    rest = rest / choices;
  }

  for (const std::string_view name : {"out_type", "internal_type"}) c.One(name, AttrKind::kType);
  const int64_t buckets = c.Int("num_buckets", 0);
  const auto word = [&](int64_t value) { return Cast(IntConstant(b, value), ElementType::kU64); };
  Expr hash = word(c.Int("hash_key", 0));
  if (hashed) {
    for (const Expr part : parts) hash = CombineFingerprints(hash, part);
    crosses.values = AsI64(Mod(hash, word(buckets > 0 ? buckets : kToTheEnd)));
  } else {
    crosses.values = MapStrings(
        op::text::Join{is_first_version ? "_X_" : c.ConstantString(c.size() - 1, "the separator")},
        parts);
  }
  return {crosses.Coordinates(), crosses.values, crosses.DenseShape()};
}

constexpr OpRule kSparseRules[] = {
    {"SparseConcat", ImportSparseConcat},
    {"SparseCross SparseCrossV2", ImportSparseCross},
    {"SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul", ImportSparseDenseArithmetic},
    {"SparseFillEmptyRows", ImportFillEmptyRows},
    {"SparseReduceSum", ImportSparseReduceSum},
    {"SparseReorder", [](const NodeCall& c) { return InOrder(c[0], c[1], c[2]); }},
    {"SparseReshape", ImportSparseReshape},
    {"SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN "
     "SparseSegmentSqrtNWithNumSegments SparseSegmentSum SparseSegmentSumWithNumSegments",
     ImportSparseSegments},
    {"SparseSlice", ImportSparseSlice},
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
