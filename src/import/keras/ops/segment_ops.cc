// Inline ops that reduce the rows, or count the values, that share an id.

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/encodings.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "ops/movement/indexing.h"

namespace infer::keras {
namespace {

using Merge = op::ScatterMode;

Expr CountOfIds(Expr ids) {
  return Max(Reduce(op::ReduceKind::kMax, Flattened(ids), {0}, true), -1) + 1;
}

// Rows with a negative id go to one more row, which is dropped.
Expr MergedRows(Merge mode, Expr rows, Expr ids, Expr count, double start) {
  const Expr blank = Fill(ScalarLike(rows, start), {count + 1, DimsOf(rows, RankOf(ids))});
  const Expr merged =
      Emit(rows.builder(), op::ScatterNd{mode}, {blank, Unsqueeze(Max(ids, -1), {-1}), rows});
  return Slice(merged, 0, 0, -1);
}

template <Merge kMode>
Expr SegmentOp(const OpCall& c) {
  const Expr rows = c.x();
  const Expr ids = Cast(c.Needed({1, "segment_ids"}), ElementType::kI64);
  const bool sorted = c.Flag("sorted", c.name().starts_with("segment"));
  Expr count = c.Has("num_segments") ? c.Indices("num_segments") : CountOfIds(ids);
  const auto sizes = [&](ElementType type) {
    const Expr each = MergedRows(Merge::kAdd, FilledLike(ids, type, 1), ids, count, 0);
    return AlongAxis(each, MergedRows(kMode, rows, ids, count, 0), 0);
  };
  double start = kMode == Merge::kMul ? 1 : 0;
  // The ends of an i64 are not doubles, but a cast saturates.
  const double beyond = rows.type() == ElementType::kI64 ? 2 : 1;
  if (kMode == Merge::kMax) start = LowestOf(rows.type());
  if (kMode == Merge::kMin) start = HighestOf(rows.type()) * beyond;
  const Expr y = MergedRows(kMode, rows, ids, count, start);
  if (c.name().ends_with("mean")) {
    const ElementType type = sorted ? y.type() : QuotientTypeFor(y.type());
    return Cast(y, type) / Max(sizes(type), 1);
  }
  if (c.name().ends_with("sqrt_n")) return y * Rsqrt(Max(sizes(y.type()), 1));
  // Sorted ids give zeros for a segment that has no rows.
  const bool extreme = kMode == Merge::kMax || kMode == Merge::kMin;
  return sorted && extreme ? Where(Less(0, sizes(ElementType::kI32)), y, 0) : y;
}

Expr BinCountOp(const OpCall& c) {
  if (c.Flag("sparse")) return c.Refuse(Unsupported("a sparse result"));
  const bool by_row = c.keras3() || c.Integer("axis", 0) == -1;
  Expr ids = Cast(c.x(), ElementType::kI64);
  Expr weights = c.Operand("weights");
  ElementType type = c.Type("dtype", ElementType::kI32);
  if (weights) {
    const OperandType both[] = {{c.x().type()}, {weights.type()}};
    type = c.keras3() ? c.types().Promoted(both) : weights.type();
  }
  if (!by_row) ids = Flattened(ids);
  weights =
      weights ? Reshape(Cast(weights, type), ShapeOf(ids)) : ScalarConstant(c.builder(), type, 1);
  Expr length = Max(CountOfIds(ids), static_cast<double>(c.Integer("minlength", 0)));
  if (c.Has("maxlength")) length = Min(length, c.Indices("maxlength"));
  const Expr totals = CategoryTotals(ids, weights, length);
  return c.Flag("binary_output") ? Min(totals, 1) : totals;
}

constexpr OpRule kSegmentOps[] = {
    {"Bincount bincount", BinCountOp},
    {"SegmentMax segment_max unsorted_segment_max", SegmentOp<Merge::kMax>},
    {"SegmentMin segment_min unsorted_segment_min", SegmentOp<Merge::kMin>},
    {"SegmentProd segment_prod unsorted_segment_prod", SegmentOp<Merge::kMul>},
    {"SegmentSum segment_mean segment_sum unsorted_segment_mean unsorted_segment_sqrt_n "
     "unsorted_segment_sum",
     SegmentOp<Merge::kAdd>},
};

}  // namespace

std::span<const OpRule> SegmentOps() { return kSegmentOps; }

}  // namespace infer::keras
