// Ragged tensors, which are values and a vector of row starts for each ragged axis.

#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/ragged.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/checks.h"

namespace infer::tf {
namespace {

// The operands are the shape, with -1 for what is open, the values, the default and the partitions.
Expr ImportRaggedToTensor(const NodeCall& c) {
  Builder& b = c.builder();
  c.Int("num_row_partition_tensors");
  const std::vector<std::string>& kinds = c.ListOf("row_partition_types", AttrKind::kText).texts;
  const auto dim_or = [&](int64_t axis, Expr own) {
    if (c[0].fact().rank() != 1) return own;
    const Expr given = FoldKnownInts(Slice(IndexVector(c[0]), 0, axis, axis + 1));
    const Tensor known = given.fact().value;
    return known.size() != 1         ? Select(Less(given, 0), own, given)
           : IntegerAt(known, 0) < 0 ? own
                                     : given;
  };

  // Axis by axis, the places of the dense tensor get the number of their item, or -1.
  Expr sources;
  Expr count;  // Of the rows that the next partition has.
  for (int i = 0; i < std::ssize(kinds); ++i) {
    if (kinds[i] == "FIRST_DIM_SIZE" && i == 0) {
      count = AsSize(c[3]);
      continue;
    }
    if (kinds[i] != "ROW_SPLITS" && (kinds[i] != "VALUE_ROWIDS" || !count))
      return c.Fail(Unsupported("a partition of the kind '", kinds[i], "'"));
    const Rows rows =
        kinds[i] == "ROW_SPLITS" ? Rows::OfStarts(c[3 + i]) : Rows::OfIds(c[3 + i], count);
    if (!sources) {
      const Expr firsts = Iota(dim_or(0, DimOf(rows.counts, 0)));
      sources = Where(Less(firsts, DimOf(rows.counts, 0)), firsts, -1);
    }
    const Expr places = Iota(dim_or(RankOf(sources), rows.longest()));
    const Expr parents = Unsqueeze(sources, {-1});
    sources = Where(Less(places, Gather(PadAxis(rows.counts, 0, 0, 1), parents)),
                    Gather(rows.starts, parents) + places, -1);
    count = kinds[i] == "ROW_SPLITS" ? rows.total() : DimOf(c[3 + i], 0);
  }
  if (!sources) return c.Fail(Invalid("it has no partition"));

  const Expr values = c[1];
  const Expr usual = Expand(c[2], JoinDims(b, {1, DimsOf(values, 1)}));
  Expr dense = Gather(Concat({values, usual}, 0), sources);
  for (int axis = RankOf(sources); axis < dense.fact().rank(); ++axis) {
    const Expr own = DimOf(dense, axis);
    dense =
        Require(Equal(dim_or(axis, own), own), dense, "the shape differs from that of the values");
  }
  return dense;
}

Exprs ImportRaggedToSparse(const NodeCall& c) {
  c.Int("RAGGED_RANK");
  const Expr values = c[c.size() - 1];
  Expr coordinates = Unsqueeze(Iota(DimOf(c[0], 0) - 1), {1});
  Exprs shape = {DimOf(coordinates, 0)};
  const auto descend = [&](const Rows& rows, Expr width) {
    const Expr ids = rows.Ids();
    coordinates = Concat({Gather(coordinates, ids), Unsqueeze(rows.Places(ids), {1})}, 1);
    shape.push_back(width);
  };
  for (int i = 0; i + 1 < c.size(); ++i)
    descend(Rows::OfStarts(c[i]), Rows::OfStarts(c[i]).longest());
  for (int axis = 1; axis < RankOf(values); ++axis)
    descend(Rows::OfCounts(Expand(DimOf(values, axis), DimOf(coordinates, 0))),
            DimOf(values, axis));
  return {coordinates, ReshapeTo(values, {CountOf(values)}), Concat(shape, 0)};
}

Exprs ImportRaggedRange(const NodeCall& c) {
  const Expr lengths = RoundUp((AsF64(c[1]) - AsF64(c[0])) / AsF64(c[2]));
  const Rows rows =
      Rows::OfCounts(Max(AsI64(IsFloat(c[0].type()) ? RoundUp((c[1] - c[0]) / c[2]) : lengths), 0));
  const Expr ids = rows.Ids();
  const auto by_row = [&](Expr x) { return Gather(Expand(x, DimOf(rows.counts, 0)), ids); };
  return {Cast(rows.starts, c.Type("Tsplits", kDtInt64)),
          by_row(c[0]) + Cast(rows.Places(ids), c[0].type()) * by_row(c[2])};
}

Exprs ImportRaggedGather(const NodeCall& c) {
  c.Int("PARAMS_RAGGED_RANK");
  c.Int("OUTPUT_RAGGED_RANK");
  const Expr indices = c[c.size() - 1];
  const ElementType type = c[0].type();
  Exprs results;
  for (int axis = 1; axis < RankOf(indices); ++axis)
    results.push_back(Cast(Iota(CountOf(indices, 0, axis) + 1) * DimOf(indices, axis), type));
  Expr chosen = IndexVector(indices);
  for (int i = 0; i + 2 < c.size(); ++i) {
    const Rows own = Rows::OfStarts(c[i]);
    const Rows rows = Rows::OfCounts(Gather(own.counts, StrictIndices(chosen)));
    const Expr ids = rows.Ids();
    chosen = Gather(Gather(own.starts, chosen), ids) + rows.Places(ids);
    // A scalar index takes the outermost axis away.
    if (i > 0 || RankOf(indices) > 0) results.push_back(Cast(rows.starts, type));
  }
  results.push_back(Gather(c[c.size() - 2], chosen));
  return results;
}

// Values from `size` on are left out, and without weights each counts as 1.
Expr CountByRow(const NodeCall& c, Expr ids, Expr rows, int first) {
  Builder& b = c.builder();
  const Expr values = AsI64(c[1]);
  const Expr size = AsSize(c[first]);
  const bool binary = c.Flag("binary_output");
  const Expr weights =
      Slice(ReshapeTo(c[first + 1], {CountOf(c[first + 1])}), 0, 0, binary ? 0 : kToTheEnd);
  const Expr amounts =
      Emit(b, op::Pad{},
           {weights, JoinDims(b, {0, CountOf(values) - CountOf(weights)}), ScalarLike(weights, 1)});
  const Expr bins = Emit(b, op::ScatterNd{binary ? op::ScatterMode::kMax : op::ScatterMode::kAdd},
                         {Filled(weights, 0, JoinDims(b, {rows, size + 1})),
                          StrictIndices(Stack({ids, Min(values, size)}, 1)), amounts});
  return ReshapeDims(Slice(bins, 1, 0, -1), {rows, size});
}

Expr ImportSparseBincount(const NodeCall& c) {
  const Expr firsts = Pick(c[0], 1, 0);
  const int64_t rank = op::EitherDim(c[2].fact().dim(0), c[0].fact().dim(1));
  if (rank == 1) return Squeeze(CountByRow(c, firsts * 0, IntsConstant(c.builder(), {1}), 3), {0});
  if (rank != 2) return c.Fail(Unsupported("the sparse tensor must be known to have rank 1 or 2"));
  return CountByRow(c, firsts, Slice(c[2], 0, 0, 1), 3);
}

constexpr OpRule kRaggedRules[] = {
    {"RaggedBincount",
     [](const NodeCall& c) {
       return CountByRow(c, Rows::OfStarts(c[0]).Ids(), DimOf(c[0], 0) - 1, 2);
     }},
    {"RaggedGather", ImportRaggedGather},
    {"RaggedRange", ImportRaggedRange},
    {"RaggedTensorToSparse", ImportRaggedToSparse},
    {"RaggedTensorToTensor", ImportRaggedToTensor},
    {"SparseBincount", ImportSparseBincount},
};

}  // namespace

std::span<const OpRule> RaggedRules() { return kRaggedRules; }

}  // namespace infer::tf
