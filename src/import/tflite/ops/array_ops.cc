// Ops that move elements.

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/tflite/ops/op_table.h"
#include "ops/movement/indexing.h"

namespace infer::tflite {
namespace {

// An operand's integers on the result's grid.
Expr Regridded(const OpCall& c, int input) {
  const Grid to = c.GridOf(c.DeclaredResult());
  const Grid from = c.GridOf(c.Declared(input));
  return !to || !from || to == from ? c.Raw(input) : to.Integers(c[input], c.ResultType());
}

// What stands for zero in the first operand.
Expr ZeroOf(const OpCall& c) {
  const Grid grid = c.GridOf(c.Declared(0));
  return grid ? ScalarLike(c.Raw(0), static_cast<double>(grid.zeros[0])) : Expr();
}

Expr ImportConcatenation(const OpCall& c) {
  Exprs parts = {Regridded(c, 0)};
  for (int i = 1; i < c.size(); ++i) parts.push_back(Regridded(c, i));
  const Expr joined = Concat(parts, BoundedAxis(c.builder(), c.Int("axis"), "axis"));
  return c.Activation().is_identity() ? joined
                                      : c.Activate(c.GridOf(c.DeclaredResult()).Reals(joined));
}

Expr ImportReshape(const OpCall& c) {
  Ints shape = c.IntList("shape");
  const Expr given = c.Has(1) ? c.Raw(1) : Expr();
  if (given && given.type() == ElementType::kI32 &&
      (!given.fact().ranked || given.fact().rank() == 1))
    return c.AsTensorFlow("Reshape", {c.Raw(0), given})[0];
  if (shape == Ints{0}) shape.clear();
  return c.AsTensorFlow("Reshape", {c.Raw(0), IntsConstant(c.builder(), shape)})[0];
}

Expr ImportPad(const OpCall& c) {
  const Expr value = c.Has(2) ? AsScalar(Regridded(c, 2)) : ZeroOf(c);
  return Pad(c.Raw(0), c.Raw(1), op::PadMode::kConstant, value);
}

Expr ImportStridedSlice(const OpCall& c) {
  const Expr end = c.Flag("offset") ? c.Raw(1) + c.Raw(2) : c.Raw(2);
  return c.AsTensorFlow("StridedSlice", {c.Raw(0), c.Raw(1), end, c.Raw(3)}, c.TakeOptions())[0];
}

Expr ImportGather(const OpCall& c) {
  const Expr axis = IntConstant(c.builder(), c.Int("axis"));
  return c.AsTensorFlow("GatherV2", {c.Raw(0), c.Raw(1), axis}, c.TakeOptions())[0];
}

// Only the rows that are picked become reals.
Expr ImportEmbeddingLookup(const OpCall& c) {
  const auto rows = [&](Expr table) { return c.AsTensorFlow("Gather", {table, c.Raw(0)})[0]; };
  if (!IsFloat(c.ResultType())) return rows(c.Raw(1));
  const fb::Quantization* given = c.Has(1) ? c.Declared(1)->quantization() : nullptr;
  if (given == nullptr || given->details() != nullptr || IsFloat(c.Raw(1).type()))
    return rows(c[1]);
  const Grid grid = c.GridOf(c.Declared(1));
  if (!grid || grid.axis != 0) return rows(c[1]);
  // LiteRT takes these for signed and symmetric, whatever the file says.
  const Expr picked = Cast(Cast(rows(c.Raw(1)), ElementType::kI8), ElementType::kF32);
  const Expr scales = grid.ScalesIn(c.builder());
  return picked * (grid.scales.size() == 1 ? scales : AlongAxis(rows(scales), picked, 0));
}

// From `axis` on, one axis at a time. A start is moved so that the update fits.
Expr UpdateSlice(Expr x, Expr update, Expr starts, int axis) {
  const auto is_whole = [&] {
    return x.fact().dim(axis) != kUnknownDim && x.fact().dim(axis) == update.fact().dim(axis);
  };
  while (axis < x.fact().rank() && is_whole()) ++axis;
  if (axis >= x.fact().rank()) return update;
  const Expr length = DimOf(update, axis);
  const Expr places =
      Iota(length) + Max(Min(Slice(starts, 0, axis, axis + 1), DimOf(x, axis) - length), 0);
  const Expr part = UpdateSlice(Gather(x, places, axis), update, starts, axis + 1);
  return Emit(x.builder(), op::ScatterElements{axis},
              {x, Expand(AlongAxis(places, x, axis), ShapeOf(part)), part});
}

Expr ImportUpdateSlice(const OpCall& c) {
  if (RankOf(c.Raw(0)) != RankOf(c.Raw(1)))
    return c.Fail(Invalid("the update has another rank than the operand"));
  return UpdateSlice(c.Raw(0), c.Raw(1), IndexVector(c.Raw(2)), 0);
}

constexpr Mirror Moves(std::string_view name) { return {name, true}; }

constexpr OpRule kArrayRules[] = {
    {"BATCH_TO_SPACE_ND", Moves("BatchToSpaceND")},
    {"BROADCAST_ARGS", Moves("BroadcastArgs")},
    {"BROADCAST_TO", Moves("BroadcastTo")},
    {"CONCATENATION", ImportConcatenation, {10, "axis:i activation:c"}},
    {"DEPTH_TO_SPACE",
     +[](const OpCall& c) { return DepthToSpace(c.Raw(0), c.Int("block")); },
     {94, "block:i"}},
    {"DYNAMIC_UPDATE_SLICE", ImportUpdateSlice},
    {"EMBEDDING_LOOKUP", ImportEmbeddingLookup},
    {"EXPAND_DIMS", Moves("ExpandDims")},
    {"FILL", Moves("Fill")},
    {"GATHER", ImportGather, {23, "axis:i batch_dims:i"}},
    {"GATHER_ND", Moves("GatherNd")},
    {"MATRIX_DIAG", Mirror{"MatrixDiag"}},
    {"MATRIX_SET_DIAG", Moves("MatrixSetDiag")},
    {"MIRROR_PAD",
     +[](const OpCall& c) {
       return Pad(c.Raw(0), c.Raw(1),
                  c.Flag("symmetric") ? op::PadMode::kSymmetric : op::PadMode::kReflect);
     },
     {77, "symmetric:c"}},
    {"ONE_HOT", Moves("OneHot"), {61, "axis:i"}},
    {"PACK", Moves("Pack"), {59, "N:i axis:i"}},
    {"PAD PADV2", ImportPad},
    {"RANGE", Moves("Range")},
    {"RANK", Moves("Rank")},
    {"RESHAPE", ImportReshape, {17, "shape:I"}},
    {"REVERSE_SEQUENCE", Moves("ReverseSequence"), {87, "seq_dim:i batch_dim:i"}},
    {"REVERSE_V2", Moves("ReverseV2")},
    {"SCATTER_ND", Moves("ScatterNd")},
    {"SELECT", Moves("Select")},
    {"SELECT_V2", Moves("SelectV2")},
    {"SHAPE", Moves("Shape"), {55, "-"}},
    {"SLICE", Moves("Slice")},
    {"SPACE_TO_BATCH_ND", Mirror{"SpaceToBatchND"}},
    {"SPACE_TO_DEPTH",
     +[](const OpCall& c) { return SpaceToDepth(c.Raw(0), c.Int("block")); },
     {19, "block:i"}},
    {"SPARSE_TO_DENSE", Moves("SparseToDense"), {50, "validate_indices:b"}},
    {"SPLIT", Moves("Split"), {35, "num_split:i"}},
    {"SPLIT_V", Moves("SplitV"), {79, "num_split:i"}},
    {"SQUEEZE", Moves("Squeeze"), {30, "squeeze_dims:I"}},
    {"STRIDED_SLICE",
     ImportStridedSlice,
     {32, "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:b"}},
    {"TILE", Moves("Tile")},
    {"TRANSPOSE", Moves("Transpose")},
    {"UNPACK", Moves("Unpack"), {64, "num:i axis:i"}},
    {"WHERE", Moves("Where")},
    {"ZEROS_LIKE", Moves("ZerosLike")},
};

}  // namespace

std::span<const OpRule> ArrayRules() { return kArrayRules; }

}  // namespace infer::tflite
