// Inline ops that gather, scatter, encode, and pick diagonals and triangles.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/encodings.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/elementwise.h"
#include "ops/movement/indexing.h"

namespace infer::keras {
namespace {

// An empty list of Python's has no type.
Expr IndexOperand(const OpCall& c, Parameter parameter) {
  const Expr indices = c.Needed(parameter);
  const Fact fact = indices.fact();
  return fact.is_static() && fact.count() == 0 ? Cast(indices, ElementType::kI64) : indices;
}

Expr TakeOp(const OpCall& c) {
  Expr x = c.x();
  const int64_t axis = AxisOrFlatten(c, x);
  return Gather(x, IndexOperand(c, {1, "indices"}), axis);
}

// The two broadcast against each other in all other axes.
Expr TakenAlong(Expr x, Expr indices, int64_t axis) {
  const auto across = [&](Expr grown, Expr other) {
    return Expand(grown,
                  JoinDims(x.builder(), {DimsOf(other, 0, axis), 1, DimsAfter(other, axis)}));
  };
  return Emit(x.builder(), op::GatherElements{axis}, {across(x, indices), across(indices, x)});
}

Expr TakeAlongAxisOp(const OpCall& c) {
  Expr x = c.x();
  const int64_t axis = AxisOrFlatten(c, x);
  return TakenAlong(x, Cast(c.Needed({1, "indices"}), ElementType::kI64), axis);
}

Expr GatherOp(const OpCall& c) {
  // TensorFlow always validates them.
  c.Flag("validate_indices");
  const Expr x = c.x();
  const Expr indices = IndexOperand(c, "indices");
  const int64_t given = c.Integer("batch_dims", 0);
  const int64_t batch = given < 0 ? given + RankOf(indices) : given;
  const int64_t axis = AxisOf(x, c.Integer("axis", batch));
  // Told to gather along the first axis, TensorFlow ignores batch_dims.
  if (batch == 0 || c.Integer("axis", 1) == 0) return Gather(x, indices, axis);
  if (batch < 0 || batch > axis) return c.Refuse(Invalid("its batch_dims cannot be ", given));
  const Expr outer = CountOf(x, 0, batch);
  const Expr blocks =
      ReshapeTo(x, {outer, CountOf(x, batch, axis), DimOf(x, axis), CountOf(x, axis + 1)});
  const Expr places = ReshapeTo(indices, {outer, 1, CountOf(indices, batch), 1});
  return ReshapeTo(TakenAlong(blocks, places, 2),
                   {DimsOf(x, 0, axis), DimsOf(indices, batch), DimsAfter(x, axis)});
}

void RefuseIgnoredIndices(const OpCall& c) {
  const std::string_view policy = c.Text("bad_indices_policy");
  if (policy == "IGNORE") c.Refuse(Unsupported("the bad_indices_policy ", policy));
}

Expr GatherNdOp(const OpCall& c) {
  RefuseIgnoredIndices(c);
  return Emit(c.builder(), op::GatherNd{c.Integer("batch_dims", 0)}, {c.x(), c.Needed("indices")});
}

Expr ScatterOp(const OpCall& c) {
  RefuseIgnoredIndices(c);
  const Expr values = c.Needed({1, "values updates"});
  const Expr zeros = Expand(ScalarLike(values, 0), c.Indices("shape"));
  return Emit(c.builder(), op::ScatterNd{op::ScatterMode::kAdd}, {zeros, c.x(), values});
}

Expr ScatterUpdateOp(const OpCall& c) {
  using enum op::ScatterMode;
  RefuseIgnoredIndices(c);
  const std::string_view how =
      c.keras3() ? c.Text("reduction", "update") : c.name().substr(c.name().rfind('_') + 1);
  constexpr std::pair<std::string_view, op::ScatterMode> kModes[] = {
      {"update", kAssign}, {"add", kAdd}, {"sub", kAdd},
      {"mul", kMul},       {"min", kMin}, {"max", kMax}};
  for (const auto& [name, mode] : kModes) {
    if (name != how) continue;
    const Expr updates = c.Operand({2, "updates"}, c.x().type());
    return Emit(c.builder(), op::ScatterNd{mode},
                {c.x(), c.Needed({1, "indices"}), how == "sub" ? updates * -1 : updates});
  }
  return c.Refuse(Unsupported("the reduction '", how, "'"));
}

Expr OneHotOp(const OpCall& c) {
  if (c.Flag("sparse")) return c.Refuse(Unsupported("a sparse result"));
  const Expr x = c.x();
  Expr hot = OneHot(x, c.Indices("num_classes depth"), c.Integer("axis", -1));
  if (c.name() == "MultiHot")
    hot = Reduce(op::ReduceKind::kMax, hot, {RankOf(x) > 1 ? 1 : 0}, false);
  const Expr sample = c.Operand("on_value off_value");
  const ElementType type = c.Type("dtype", sample ? sample.type() : ElementType::kF32);
  if (!sample) return Cast(hot, type);
  const auto value = [&](Parameter parameter, double usual) {
    return c.Has(parameter) ? c.Operand(parameter, type) : ScalarConstant(c.builder(), type, usual);
  };
  return Select(hot, value("on_value", 1), value("off_value", 0));
}

// How far above the main diagonal each place of the last two axes is.
Expr DiagonalNumbers(Expr x) { return Iota(DimOf(x, -1)) - Unsqueeze(Iota(DimOf(x, -2)), {1}); }

template <bool kUpper>
Expr TriangleOp(const OpCall& c) {
  const Expr k = IntConstant(c.builder(), c.Integer("k", 0));
  const Expr numbers = DiagonalNumbers(c.x());
  return Where(kUpper ? LessOrEqual(k, numbers) : LessOrEqual(numbers, k), c.x(), 0);
}

Expr BandOp(const OpCall& c) {
  const auto within = [&](Expr distance, Parameter parameter) {
    const Expr limit = c.Indices(parameter);
    return Binary(op::BinaryKind::kOr, Less(limit, 0), LessOrEqual(distance, limit));
  };
  const Expr numbers = DiagonalNumbers(c.x());
  return Where(And(within(numbers * -1, "num_lower"), within(numbers, "num_upper")), c.x(), 0);
}

// Of the last two axes.
Expr DiagonalOf(Expr x, int64_t offset) {
  const auto row = static_cast<double>(std::max<int64_t>(-offset, 0));
  const auto column = static_cast<double>(std::max<int64_t>(offset, 0));
  const Expr steps = Iota(Max(Min(DimOf(x, -2) - row, DimOf(x, -1) - column), 0));
  const Expr flat = ReshapeTo(x, {DimsOf(x, 0, -2), CountOf(x, -2)});
  return Gather(flat, (steps + row) * DimOf(x, -1) + steps + column, -1);
}

// With the last axis of x for a diagonal.
Expr DiagonalMatrix(Expr x, int64_t offset, double elsewhere) {
  const Expr row =
      Unsqueeze(PadAxis(x, -1, std::max<int64_t>(offset, 0), std::max<int64_t>(-offset, 0)), {-2});
  const Expr places = Iota(DimOf(row, -1));
  return Where(Equal(places - Unsqueeze(places, {1}), static_cast<double>(offset)), row, elsewhere);
}

Expr DiagOp(const OpCall& c) {
  // It matters only to several diagonals.
  c.Text("align");
  if (c.Integer("num_rows", -1) != -1 || c.Integer("num_cols", -1) != -1) {
    return c.Refuse(Unsupported("a diagonal matrix of a given size"));
  }
  const Expr x = c.name() == "Diagflat" ? Flattened(c.x()) : c.x();
  const int64_t offset = c.Integer("k", 0);
  return c.keras3() && RankOf(x) == 2 ? DiagonalOf(x, offset)
                                      : DiagonalMatrix(x, offset, c.Number("padding_value", 0));
}

Expr DiagonalOp(const OpCall& c) {
  // These matter only to several diagonals.
  c.Text("align");
  c.Number("padding_value", 0);
  const Ints axes = c.keras3() ? Ints{c.Integer("axis1", 0), c.Integer("axis2", 1)} : Ints{-2, -1};
  return DiagonalOf(MoveAxes(c.x(), axes, {-2, -1}), c.Integer("offset k", 0));
}

Expr TraceOp(const OpCall& c) {
  const Expr diagonal = DiagonalOp(c);
  const ElementType type = c.keras3() ? TotalTypeFor(diagonal.type()) : diagonal.type();
  return Reduce(op::ReduceKind::kSum, Cast(diagonal, type), {-1}, false);
}

Expr TensorDiagonalOp(const OpCall& c) {
  const Expr x = c.x();
  if (c.name() == "linalg.tensor_diag") {
    return ReshapeTo(DiagonalMatrix(Flattened(x), 0, 0), {DimsOf(x, 0), DimsOf(x, 0)});
  }
  const int half = RankOf(x) / 2;
  return Reshape(DiagonalOf(ReshapeTo(x, {CountOf(x, 0, half), CountOf(x, half)}), 0),
                 DimsOf(x, half));
}

Exprs UnravelOp(const OpCall& c) {
  Expr rest = c.x();
  // For any other rank Keras pairs the sizes with the wrong axes.
  if (RankOf(rest) != 1) return {c.Refuse(Unsupported("indices that are not a vector"))};
  const Ints shape = c.Integers("shape");
  Exprs coordinates(shape.size());
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const Expr size = ScalarLike(rest, static_cast<double>(shape[axis]));
    coordinates[axis] = Mod(rest, size);
    rest = FindElementwise("floordiv")->binary(rest, size);
  }
  return coordinates;
}

constexpr OpRule kIndexingOps[] = {
    {"Diag Diagflat linalg.diag", DiagOp},
    {"Diagonal linalg.diag_part", DiagonalOp},
    {"MultiHot OneHot one_hot", OneHotOp},
    {"Scatter scatter_nd", ScatterOp},
    {"ScatterUpdate tensor_scatter_nd_add tensor_scatter_nd_max tensor_scatter_nd_min "
     "tensor_scatter_nd_sub tensor_scatter_nd_update",
     ScatterUpdateOp},
    {"Take", TakeOp},
    {"TakeAlongAxis", TakeAlongAxisOp},
    {"Trace linalg.trace", TraceOp},
    {"Tril", TriangleOp<false>},
    {"Triu", TriangleOp<true>},
    {"embedding_lookup",
     [](const OpCall& c) {
       // It matters only to a table in several parts.
       c.Text("partition_strategy");
       c.Flag("validate_indices");
       if (!c.Find({0, "params"}).items.empty() && !c.Find({0, "params"}).Tensors().empty())
         return c.Refuse(Unsupported("a table in parts"));
       return Gather(c.x(), IndexOperand(c, "ids"));
     }},
    {"gather", GatherOp},
    {"gather_nd", GatherNdOp},
    {"linalg.band_part", BandOp},
    {"UnravelIndex", UnravelOp},
    {"linalg.tensor_diag linalg.tensor_diag_part", TensorDiagonalOp},
};

}  // namespace

std::span<const OpRule> IndexingOps() { return kIndexingOps; }

}  // namespace infer::keras
