// Constants, shapes, and the ops that move elements about.

#include <algorithm>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/subscript.h"
#include "import/tensorflow/graph_proto.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/indexing.h"
#include "ops/reshape.h"

namespace infer::tf {
namespace {

Expr ImportConst(const NodeCall& c) {
  Builder& b = c.builder();
  const Attr& value = c->attr("value");
  return {b, b.Constant(value.tensor ? value.tensor : ParseTensor(value.tensor_proto, b.budget()))};
}

Expr ImportVariable(const NodeCall& c) {
  Builder& b = c.builder();
  return {b, b.Constant(c.translator().environment().read_variable(c.node(), b.budget()))};
}

Exprs ImportShapes(const NodeCall& c) {
  Exprs shapes = c.Inputs(0, c.size());
  for (Expr& x : shapes) x = Cast(ShapeOf(x), c.Type("out_type", kDtInt32));
  return shapes;
}

Expr ImportSqueeze(const NodeCall& c) {
  const Ints axes = c->attr("squeeze_dims").ints;
  return axes.empty() ? Emit(c.builder(), op::Squeeze{}, {c[0]}) : Squeeze(c[0], axes);
}

Expr ImportSlice(const NodeCall& c) {
  const Expr begin = IndexVector(c[1]);
  const Expr size = IndexVector(c[2]);
  const Expr end = Select(Less(size, 0), IntConstant(c.builder(), kToTheEnd), begin + size);
  return Emit(c.builder(), op::Slice{}, {c[0], begin, end});
}

Expr ImportStridedSlice(const NodeCall& c) {
  using Kind = Subscript::Kind;
  const Ints steps = ConstantInts(c[3], "the strides");
  if (steps.size() > 32) return Refuse(c.builder(), Invalid("a subscript has over 32 entries"));
  const Expr begins = IndexVector(c[1]);
  const Expr ends = IndexVector(c[2]);
  std::vector<Subscript> subscripts;
  for (int i = 0; i < steps.rank(); ++i) {
    const auto masked = [&](std::string_view mask) { return (c->Int(mask) >> i & 1) != 0; };
    const auto entry = [&](Expr list) { return FoldKnownInts(Slice(list, 0, i, i + 1)); };
    if (masked("ellipsis_mask")) {
      subscripts.push_back({Kind::kEllipsis});
    } else if (masked("new_axis_mask")) {
      subscripts.push_back({Kind::kNewAxis});
    } else if (masked("shrink_axis_mask")) {
      subscripts.push_back({Kind::kIndex, entry(begins)});
    } else {
      subscripts.push_back({Kind::kRange, masked("begin_mask") ? Expr() : entry(begins),
                            masked("end_mask") ? Expr() : entry(ends), steps[i]});
    }
  }
  return Subscripted(c[0], subscripts);
}

Exprs ImportSplitV(const NodeCall& c) {
  Builder& b = c.builder();
  const int64_t axis = c.ConstantInt(2, "the axis");
  const Expr given = IndexVector(c[1]);
  const Expr rest = DimOf(c[0], axis) - Reduce(op::ReduceKind::kSum, Max(given, 0), {0}, true);
  const Expr sizes = Select(Less(given, 0), rest, given);
  Exprs parts;
  Expr begin = IntsConstant(b, {0});
  for (int64_t i = 0; i < c->Int("num_split") && b.ok(); ++i) {
    const Expr end = begin + Slice(sizes, 0, i, i + 1);
    parts.push_back(Slice(c[0], axis, begin, end));
    begin = end;
  }
  return parts;
}

Expr ImportGather(const NodeCall& c) {
  int64_t batch_dims = c->Int("batch_dims");
  if (batch_dims < 0) batch_dims += RankOf(c[1]);
  int64_t axis = c.size() > 2 ? c.ConstantInt(2, "the axis") : batch_dims;
  if (batch_dims == 0) return Gather(c[0], c[1], axis);
  if (axis < 0) axis += RankOf(c[0]);
  if (axis != batch_dims) {
    return Refuse(c.builder(), Unsupported("batch_dims ", batch_dims, " with axis ", axis));
  }
  return Emit(c.builder(), op::GatherNd{batch_dims}, {c[0], Unsqueeze(c[1], {-1})});
}

Expr ImportOneHot(const NodeCall& c) {
  const int64_t axis = c->Int("axis", -1);
  Expr classes = Iota(IndexVector(c[1]));
  for (int64_t i = axis; axis >= 0 && i < RankOf(c[0]); ++i) classes = Unsqueeze(classes, {-1});
  return Select(Equal(Unsqueeze(Cast(c[0], ElementType::kI64), {axis}), classes), c[2], c[3]);
}

Expr ImportReverse(const NodeCall& c) {
  Expr x = c[0];
  for (const int64_t axis : ConstantInts(c[1], "the axes")) x = Reverse(x, axis);
  return x;
}

Expr ImportBandPart(const NodeCall& c) {
  const Expr x = c[0];
  const Expr below = Unsqueeze(Iota(DimOf(x, -2)), {1}) - Iota(DimOf(x, -1));
  const auto within = [](Expr distance, Expr limit) {
    limit = Cast(limit, ElementType::kI64);
    return Binary(op::BinaryKind::kOr, Less(limit, 0), LessOrEqual(distance, limit));
  };
  return Where(And(within(below, c[1]), within(below * -1, c[2])), x, 0);
}

Expr ImportScatter(const NodeCall& c) {
  Builder& b = c.builder();
  if (c->op == "ScatterNd") {
    const Expr zeros = Expand(ScalarLike(c[1], 0), IndexVector(c[2]));
    return Emit(b, op::ScatterNd{op::ScatterMode::kAdd}, {zeros, c[0], c[1]});
  }
  const bool adds = c->op == "TensorScatterAdd";
  return Emit(b, op::ScatterNd{adds ? op::ScatterMode::kAdd : op::ScatterMode::kAssign},
              c.Inputs(0, 3));
}

Expr ImportDepthAndSpace(const NodeCall& c) {
  const bool first = c->Text("data_format", "NHWC") != "NHWC";
  const auto move = c->op == "DepthToSpace" ? DepthToSpace : SpaceToDepth;
  return FromChannelsLast(move(ToChannelsLast(c[0], 2, first), c->Int("block_size")), 2, first);
}

constexpr OpRule kArrayRules[] = {
    {"BroadcastTo", [](const NodeCall& c) { return Expand(c[0], IndexVector(c[1])); }},
    {"Concat",
     [](const NodeCall& c) { return Concat(c.Inputs(1, c.size()), c.ConstantInt(0, "the axis")); }},
    {"ConcatV2",
     [](const NodeCall& c) {
       return Concat(c.Inputs(0, c.size() - 1), c.ConstantInt(c.size() - 1, "the axis"));
     }},
    {"Const", ImportConst},
    {"DepthToSpace SpaceToDepth", ImportDepthAndSpace},
    {"ExpandDims",
     [](const NodeCall& c) { return Unsqueeze(c[0], {c.ConstantInt(1, "the axis")}); }},
    {"Fill", [](const NodeCall& c) { return Expand(c[1], IndexVector(c[0])); }},
    {"Gather GatherV2 ResourceGather", ImportGather},
    {"GatherNd ResourceGatherNd",
     [](const NodeCall& c) { return Emit(c.builder(), op::GatherNd{}, c.Inputs(0, 2)); }},
    // A variable's handle is translated as its value.
    {"CheckNumerics CheckNumericsV2 EnsureShape Identity PlaceholderWithDefault PreventGradient "
     "ReadVariableOp Snapshot StopGradient",
     [](const NodeCall& c) { return c[0]; }},
    {"MatrixBandPart", ImportBandPart},
    {"MirrorPad",
     [](const NodeCall& c) {
       const bool reflects = c->Text("mode") == "REFLECT";
       return Pad(c[0], c[1], reflects ? op::PadMode::kReflect : op::PadMode::kSymmetric);
     }},
    {"OneHot", ImportOneHot},
    {"OnesLike", [](const NodeCall& c) { return FilledLike(c[0], c[0].type(), 1); }},
    {"Pack", [](const NodeCall& c) { return Stack(c.Inputs(0, c.size()), c->Int("axis")); }},
    {"Pad", [](const NodeCall& c) { return Pad(c[0], c[1]); }},
    {"PadV2", [](const NodeCall& c) { return Pad(c[0], c[1], op::PadMode::kConstant, c[2]); }},
    {"Placeholder",
     [](const NodeCall& c) { return Refuse(c.builder(), Invalid("it is not fed")); }},
    {"Rank",
     [](const NodeCall& c) {
       return Cast(Squeeze(ShapeOf(ShapeOf(c[0])), {0}), ElementType::kI32);
     }},
    {"Reshape", [](const NodeCall& c) { return ReshapeKnowing(c[0], IndexVector(c[1])); }},
    {"ReverseV2", ImportReverse},
    {"ScatterNd TensorScatterAdd TensorScatterUpdate", ImportScatter},
    {"Shape ShapeN VariableShape", ImportShapes},
    {"Size",
     [](const NodeCall& c) {
       const Expr count = Reduce(op::ReduceKind::kProduct, ShapeOf(c[0]), {0}, false);
       return Cast(count, c.Type("out_type", kDtInt32));
     }},
    {"Slice", ImportSlice},
    {"Split",
     [](const NodeCall& c) {
       return SplitEvenly(c[1], c.ConstantInt(0, "the axis"), c->Int("num_split"));
     }},
    {"SplitV", ImportSplitV},
    {"Squeeze", ImportSqueeze},
    {"StridedSlice", ImportStridedSlice},
    {"Tile",
     [](const NodeCall& c) { return Emit(c.builder(), op::Tile{}, {c[0], IndexVector(c[1])}); }},
    {"Transpose",
     [](const NodeCall& c) { return Transpose(c[0], ConstantInts(c[1], "the permutation")); }},
    {"Unpack", [](const NodeCall& c) { return Unstack(c[0], c->Int("axis"), c->Int("num")); }},
    {"VarHandleOp Variable VariableV2", ImportVariable},
    {"ZerosLike", [](const NodeCall& c) { return FilledLike(c[0], c[0].type(), 0); }},
};

}  // namespace

std::span<const OpRule> ArrayRules() { return kArrayRules; }

}  // namespace infer::tf
