// Ops that make constants, or reshape, cut, join and pad tensors.

#include <algorithm>
#include <limits>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/shape_ops.h"
#include "import/onnx/ops/site.h"
#include "import/onnx/ops/string_ops.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"

namespace infer::onnx {
namespace {

Expr ImportConstant(Site& site) {
  Builder& builder = site.builder();
  if (site.Has("value_int")) return IntConstant(builder, site.Int("value_int"));
  if (site.Has("value_ints")) return IntsConstant(builder, site.IntList("value_ints"));
  if (site.Has("value_float")) {
    return ScalarConstant(builder, ElementType::kF32, site.Float("value_float"));
  }
  if (site.Has("value_floats")) {
    const std::vector<float> values = site.FloatList("value_floats");
    return {builder, builder.Constant(Tensor::Copy(values, {values.size()}))};
  }
  if (site.Has("value_string")) return StringConstant(builder, site.String("value_string"));
  if (site.Has("value_strings")) return StringsConstant(builder, site.StringList("value_strings"));
  return site.TensorAttribute(site.Has("sparse_value") ? "sparse_value" : "value");
}

Expr ImportConstantOfShape(Site& site) {
  const Expr value = site.Has("value") ? AsScalar(site.TensorAttribute("value"))
                                       : ScalarConstant(site.builder(), ElementType::kF32, 0);
  return Expand(value, site.In(0));
}

Expr ImportReshape(Site& site) {
  return site.Emit(op::Reshape{.zero_keeps_dim = !site.Flag("allowzero")},
                   {site.In(0), site.In(1)});
}

Expr ImportFlatten(Site& site) {
  const Expr x = site.In(0);
  const int64_t axis = site.Axis("axis", 1);
  if (x.fact().ranked && axis != x.fact().rank()) site.AxisOf(x, axis);
  return FlattenAt(x, axis);
}

Expr ImportSqueeze(Site& site) {
  Expr axes = site.IntsOrInput("axes", 1, 13);
  // An empty list is no list.
  if (axes.fact().dim(0) == 0) axes = {};
  return site.Emit(op::Squeeze{}, {site.In(0), axes});
}

// What a Gather or Slice takes from a shape is often known although the rest is not. Exporters
// build their Reshapes and Ifs from such parts.
Expr PickFromShape(const Site& site, const Op& op, Exprs operands) {
  const Expr picked = site.Emit(op, operands);
  const Node* producer = site.builder().producer(operands[0].id());
  if (producer == nullptr || producer->op.As<op::ShapeOf>() == nullptr) return picked;
  const Fact whole = site.builder().fact(producer->inputs[0]);
  if (!whole.ranked) return picked;
  operands[0] = IntsConstant(site.builder(), whole.shape);
  const Expr known = site.Emit(op, operands);
  const Tensor dims = known.fact().value;
  return dims && std::ranges::count(IntsOf(dims), kUnknownDim) == 0 ? known : picked;
}

Expr ImportGather(Site& site) {
  return PickFromShape(site, op::Gather{site.Int("axis", 0)}, {site.In(0), site.In(1)});
}

// The largest integer as an end means "to the end" in either direction.
Expr EndsForSteps(Expr ends, Expr steps) {
  const Tensor known = steps.fact().value;
  const auto is_forward = [](int64_t step) { return step > 0; };
  if (!steps || (known && std::ranges::all_of(IntsOf(known), is_forward))) return ends;
  Builder& builder = steps.builder();
  const Expr wide = Cast(ends, ElementType::kI64);
  const Expr is_open = Binary(op::BinaryKind::kOr, Equal(wide, IntConstant(builder, kToTheEnd)),
                              Equal(wide, std::numeric_limits<int32_t>::max()));
  return Select(And(is_open, Less(steps, 0)), IntConstant(builder, -kToTheEnd), wide);
}

Expr ImportSlice(Site& site) {
  const Expr steps = site.opset() < 10 ? Expr() : site.Optional(4);
  return PickFromShape(site, op::Slice{},
                       {site.In(0), site.IntsOrInput("starts", 1, 10),
                        EndsForSteps(site.IntsOrInput("ends", 2, 10), steps),
                        site.IntsOrInput("axes", 3, 10), steps});
}

Expr ImportSplit(Site& site) {
  const Expr x = site.In(0);
  const int64_t axis = site.Axis("axis", 0);
  const int count = site.output_count();
  const Expr sizes = site.IntsOrInput("split", 1, 13);
  if (const int64_t declared = site.Int("num_outputs", count); declared != count) {
    return site.Fail(Invalid("it has ", count, " outputs, but num_outputs is ", declared));
  }
  if (sizes && sizes.fact().dim(0) != 0) {
    return site.SetAll(SplitBySizes(site, x, axis, sizes, count));
  }
  const int64_t dim = x.fact().dim(axis);
  if (site.opset() < 18 && dim != kUnknownDim && dim % count != 0) {
    return site.Fail(Invalid("cannot split axis ", axis, " of ", ToString(x.fact()), " into ",
                             count, " equal parts"));
  }
  const Expr part = (DimOf(x, axis) + (count - 1)) / count;
  Exprs parts;
  for (int i = 0; i < count; ++i) parts.push_back(Slice(x, axis, part * i, part * (i + 1)));
  return site.SetAll(parts);
}

Expr ImportPad(Site& site) {
  const Expr x = site.In(0);
  using enum op::PadMode;
  constexpr op::PadMode kModes[] = {kConstant, kReflect, kEdge, kWrap};
  const op::PadMode mode = kModes[site.Choice("mode", {"constant", "reflect", "edge", "wrap"})];
  Expr value = site.Has("value") ? ScalarLike(x, site.Float("value")) : site.Optional(2);
  if (mode != kConstant || value.fact().dim(0) == 0) value = {};
  return site.Emit(op::Pad{mode}, {x, site.IntsOrInput("pads", 1, 11), value, site.Optional(3)});
}

Expr ImportCenterCropPad(Site& site) {
  const Expr x = site.In(0);
  const Expr axes =
      site.Has("axes") ? IntsConstant(site.builder(), site.IntList("axes")) : AxesFrom(x, 0);
  const Expr growth = Cast(site.In(1), ElementType::kI64) - Gather(ShapeOf(x), axes);
  const Expr before = growth / 2;
  return site.Emit(op::Pad{}, {x, Concat({before, growth - before}, 0), {}, axes});
}

Expr ImportDepthToSpace(Site& site) {
  const Expr x = site.In(0);
  const int64_t block = site.Positive("blocksize");
  const auto size = static_cast<double>(block);
  const Expr batch = DimOf(x, 0);
  const Expr channels = DimOf(x, 1) / (size * size);
  const Expr spread = site.Choice("mode", {"DCR", "CRD"}) == 0
                          ? Transpose(ReshapeTo(x, {batch, block, block, channels, DimsOf(x, 2)}),
                                      {0, 3, 4, 1, 5, 2})
                          : Transpose(ReshapeTo(x, {batch, channels, block, block, DimsOf(x, 2)}),
                                      {0, 1, 4, 2, 5, 3});
  return ReshapeTo(spread, {batch, channels, DimsOf(x, 2) * size});
}

Expr ImportSpaceToDepth(Site& site) {
  const Expr x = site.In(0);
  const int64_t block = site.Positive("blocksize");
  const auto size = static_cast<double>(block);
  const Expr rows = DimOf(x, 2) / size;
  const Expr columns = DimOf(x, 3) / size;
  const Expr blocks = ReshapeTo(x, {DimsOf(x, 0, 2), rows, block, columns, block});
  const bool depth_last = site.Choice("mode", {"DCR", "CRD"}) == 0;
  return ReshapeTo(Transpose(blocks, depth_last ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4}),
                   {DimOf(x, 0), DimOf(x, 1) * (size * size), rows, columns});
}

Expr ImportRange(Site& site) {
  const Expr start = site.In(0);
  const bool in_double = site.Type("stash_type", ElementType::kF32) == ElementType::kF64;
  const auto operand = [&](int index) {
    return in_double && IsFloat(start.type()) ? Cast(site.In(index), ElementType::kF64)
                                              : Widen(site.In(index));
  };
  return Cast(site.Emit(op::Range{}, {operand(0), operand(1), operand(2)}), start.type());
}

constexpr OpEntry kShapeOps[] = {
    {"CenterCropPad", ImportCenterCropPad},
    {"Concat", [](Site& site) { return Concat(site.AllIn(), site.Int("axis")); }},
    {"Constant", ImportConstant},
    {"ConstantOfShape", ImportConstantOfShape},
    {"DepthToSpace", ImportDepthToSpace},
    {"Expand", [](Site& site) { return Expand(site.In(0), site.In(1)); }},
    {"Flatten", ImportFlatten},
    {"Gather", ImportGather},
    {"Identity",
     [](Site& site) { return site.input_count() == 1 ? site.Set(0, site.AnyIn(0)) : site.In(0); }},
    {"Pad", ImportPad},
    {"Range", ImportRange},
    {"Reshape", ImportReshape},
    {"Shape",
     [](Site& site) {
       return DimsOf(site.In(0), site.Int("start", 0), site.Int("end", kToTheEnd));
     }},
    {"Size", [](Site& site) { return AsScalar(CountOf(site.In(0))); }},
    {"Slice", ImportSlice},
    {"SpaceToDepth", ImportSpaceToDepth},
    {"Split", ImportSplit},
    {"Squeeze", ImportSqueeze},
    {"Tile", [](Site& site) { return site.Emit(op::Tile{}, site.AllIn()); }},
    {"Transpose",
     [](Site& site) { return site.Emit(op::Transpose{site.IntList("perm")}, {site.In(0)}); }},
    {"Unsqueeze",
     [](Site& site) {
       return site.Emit(op::Unsqueeze{}, {site.In(0), site.IntsOrInput("axes", 1, 13)});
     }},
};

}  // namespace

Exprs SplitBySizes(const Site& site, Expr x, int64_t axis, Expr sizes, int64_t count) {
  site.Fail(op::CheckShape(sizes.fact(), {count}, "the list of sizes"));
  const Expr ends = site.Emit(op::CumSum{}, {sizes, IntConstant(site.builder(), 0)});
  if (const Tensor known = ends.fact().value; known && count > 0) {
    const int64_t total = IntegerAt(known, count - 1);
    const bool negative = std::ranges::min(IntsOf(sizes.fact().value)) < 0;
    if (negative || !op::MayEqual(x.fact().dim(axis), total)) {
      site.Fail(Invalid("the sizes ", IntsOf(sizes.fact().value), " do not split axis ", axis,
                        " of ", ToString(x.fact())));
    }
  }
  Exprs parts;
  Expr start = IntsConstant(site.builder(), {0});
  for (int64_t i = 0; site.ok() && i < count; ++i) {
    const Expr end = Slice(ends, 0, i, i + 1);
    parts.push_back(Slice(x, axis, start, end));
    start = end;
  }
  return parts;
}

OpEntries ShapeOps() { return kShapeOps; }

}  // namespace infer::onnx
