// Constants, shapes, and the ops that move elements about by position.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/kit/subscript.h"
#include "import/tensorflow/graph_proto.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/checks.h"
#include "ops/movement/reshape.h"

namespace infer::tf {
namespace {

Expr ImportConst(const NodeCall& c) {
  Builder& b = c.builder();
  const Attr& value = c.One("value", AttrKind::kTensor);
  if (!b.ok()) return c.Fail(b.status());
  return {b, b.Constant(value.tensor ? value.tensor : ParseTensor(value.tensor_proto, b.budget()))};
}

Exprs ImportShapes(const NodeCall& c) {
  Exprs shapes = c.op() == "ShapeN" ? c.List(0, c.size()) : Exprs{c[0]};
  for (Expr& x : shapes) x = Cast(ShapeOf(x), c.Type("out_type", kDtInt32));
  return shapes;
}

Expr ImportBroadcastArgs(const NodeCall& c) {
  const Expr rank = Max(DimOf(c[0], 0), DimOf(c[1], 0));
  const auto padded = [&](Expr dims) { return PadAxis(dims - 1, 0, rank - DimOf(dims, 0), 0) + 1; };
  const Expr first = padded(c[0]);
  return Select(Equal(first, 1), padded(c[1]), first);
}

// Beside a 0, TensorFlow finds the -1 from the dimensions that are not 0.
Expr ImportReshape(const NodeCall& c) {
  const Expr shape = IndexVector(c[1]);
  const KnownInts known = KnownIntsOf(shape);
  if (std::ranges::count(known, 0) == 0 || std::ranges::count(known, -1) == 0) {
    return ReshapeKnowing(c[0], shape);
  }
  const auto product = [](Expr dims) {
    return Reduce(op::ReduceKind::kProduct, Max(dims, 1), {0}, true);
  };
  return Reshape(c[0], Select(Equal(shape, -1), product(ShapeOf(c[0])) / product(shape), shape));
}

// The result has the dimensions that are known among the entries of `shape`.
Expr ExpandKnowing(Expr x, Expr shape) {
  Shape known;
  for (const std::optional<int64_t> dim : KnownIntsOf(shape)) known.push_back(dim.value_or(0));
  const Expr y = Expand(x, shape);
  if (y.fact().is_static() || y.fact().rank() != known.rank() ||
      std::ranges::all_of(known, [](int64_t dim) { return dim == 0; })) {
    return y;
  }
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {y, IntsConstant(x.builder(), known)});
}

Expr ImportSqueeze(const NodeCall& c) {
  Ints axes = c.IntList("squeeze_dims");
  if (axes.empty()) return Emit(c.builder(), op::Squeeze{}, {c[0]});
  // An axis may be listed twice.
  const Fact x = c[0].fact();
  for (int64_t& axis : axes) axis += axis < 0 && axis >= -x.rank() ? x.rank() : 0;
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return Squeeze(c[0], axes);
}

Expr ImportSlice(const NodeCall& c) {
  const Expr begin = IndexVector(c[1]);
  const Expr size = IndexVector(c[2]);
  const KnownInts begins = KnownIntsOf(begin);
  const KnownInts sizes = KnownIntsOf(size);
  for (int axis = 0; axis < std::min(std::ssize(begins), std::ssize(sizes)); ++axis) {
    const int64_t first = begins[axis].value_or(0);
    const int64_t count = sizes[axis].value_or(0);
    const int64_t dim = op::EitherDim(c[0].fact().dim(axis), kToTheEnd);
    if (first < 0 || count < -1 || std::max<int64_t>(count, 0) > dim - first) {
      return c.Fail(Invalid("cannot take ", count, " elements from ", first, " on along axis ",
                            axis, " of ", c[0].fact().shape));
    }
  }
  const Expr end = Select(Less(size, 0), IntConstant(c.builder(), kToTheEnd), begin + size);
  return Emit(c.builder(), op::Slice{}, {c[0], begin, end});
}

Expr StridedSliceOf(const NodeCall& c, Expr x) {
  using Kind = Subscript::Kind;
  const Ints steps = ConstantInts(c[3], "the strides");
  if (steps.size() > 32) return c.Fail(Invalid("a subscript has over 32 entries"));
  const Expr begins = IndexVector(c[1]);
  const Expr ends = IndexVector(c[2]);
  const int64_t ellipses = c.Int("ellipsis_mask", 0);
  const int64_t new_axes = c.Int("new_axis_mask", 0);
  const int64_t indices = c.Int("shrink_axis_mask", 0);
  const int64_t open_begins = c.Int("begin_mask", 0);
  const int64_t open_ends = c.Int("end_mask", 0);
  std::vector<Subscript> subscripts;
  for (int i = 0; i < steps.rank(); ++i) {
    const auto masked = [&](int64_t mask) { return (mask >> i & 1) != 0; };
    const auto entry = [&](Expr list) { return FoldKnownInts(Slice(list, 0, i, i + 1)); };
    if (masked(ellipses)) {
      subscripts.push_back({Kind::kEllipsis});
    } else if (masked(new_axes)) {
      subscripts.push_back({Kind::kNewAxis});
    } else if (masked(indices)) {
      subscripts.push_back({Kind::kIndex, entry(begins)});
    } else {
      subscripts.push_back({Kind::kRange, masked(open_begins) ? Expr() : entry(begins),
                            masked(open_ends) ? Expr() : entry(ends), steps[i]});
    }
  }
  return Subscripted(x, subscripts);
}

Exprs ImportSplitV(const NodeCall& c) {
  Builder& b = c.builder();
  const int64_t axis = c.AxisOperand(2);
  const Expr given = IndexVector(c[1]);
  const Expr rest = DimOf(c[0], axis) - Reduce(op::ReduceKind::kSum, Max(given, 0), {0}, true);
  const Tensor known = given.fact().value;
  const bool has_rest = !known || std::ranges::count(IntsOf(known), -1) > 0;
  const Expr sizes = has_rest ? Select(Less(given, 0), rest, given) : given;
  Exprs parts;
  Expr begin = IntsConstant(b, {0});
  for (int64_t i = 0, count = c.Int("num_split"); i < count && b.ok(); ++i) {
    const Expr end = begin + Slice(sizes, 0, i, i + 1);
    parts.push_back(Slice(c[0], axis, begin, end));
    begin = end;
  }
  return parts;
}

Expr ImportReverse(const NodeCall& c) {
  Expr x = c[0];
  const Ints axes = ConstantInts(c[1], "the axes");
  for (int i = 0; i < axes.rank() && c.builder().ok(); ++i) {
    // The first version has a flag for each axis.
    if (c.op() == "ReverseV2" || axes[i] != 0) x = Reverse(x, c.op() == "ReverseV2" ? axes[i] : i);
  }
  return x;
}

Expr ImportRoll(const NodeCall& c) {
  Expr x = c[0];
  const Expr shifts = IndexVector(c[1]);
  const Ints axes = ConstantInts(c[2], "the axes");
  for (int i = 0; i < axes.rank() && c.builder().ok(); ++i) {
    const Expr dim = DimOf(x, axes[i]);
    const Expr shift = Mod(Slice(shifts, 0, i, i + 1), Max(dim, 1));
    x = Gather(x, Mod(Iota(dim) - shift, Max(dim, 1)), axes[i]);
  }
  return x;
}

Expr ImportReverseSequence(const NodeCall& c) {
  const Expr x = c[0];
  const int64_t axis = c.Axis("seq_dim");
  const Expr steps = AlongAxis(Iota(DimOf(x, axis)), x, axis);
  const Expr lengths = AlongAxis(AsI64(c[1]), x, c.Axis("batch_dim", 0));
  const Expr sources = Select(Less(steps, lengths), lengths - steps - 1, steps);
  return ReshapeKnowing(
      Emit(c.builder(), op::GatherElements{axis}, {x, Expand(sources, ShapeOf(x))}), ShapeOf(x));
}

Expr ImportDepthAndSpace(const NodeCall& c) {
  const ImageLayout layout(c);
  const auto move = c.op() == "DepthToSpace" ? DepthToSpace : SpaceToDepth;
  return layout.Out(move(layout.In(c[0]), c.Int("block_size")));
}

Expr ImportPad(const NodeCall& c) {
  op::PadMode mode = op::PadMode::kConstant;
  if (c.op() == "MirrorPad") {
    const bool reflects = c.Choice("mode", "SYMMETRIC REFLECT") == "REFLECT";
    mode = reflects ? op::PadMode::kReflect : op::PadMode::kSymmetric;
  }
  return Pad(c[0], c[1], mode, c.op() == "PadV2" ? c[2] : Expr());
}

constexpr OpRule kArrayRules[] = {
    {"BroadcastArgs", ImportBroadcastArgs},
    {"BroadcastTo", [](const NodeCall& c) { return ExpandKnowing(c[0], IndexVector(c[1])); }},
    {"Concat", [](const NodeCall& c) { return Concat(c.List(1, c.size()), c.AxisOperand(0)); }},
    {"ConcatV2",
     [](const NodeCall& c) {
       return Concat(c.List(0, c.size() - 1), c.AxisOperand(c.size() - 1));
     }},
    {"Const", ImportConst},
    {"DepthToSpace SpaceToDepth", ImportDepthAndSpace},
    {"ExpandDims", [](const NodeCall& c) { return Unsqueeze(c[0], {c.AxisOperand(1)}); }},
    {"Fill", [](const NodeCall& c) { return ExpandKnowing(c[1], IndexVector(c[0])); }},
    {"CheckNumerics CheckNumericsV2 DeepCopy EnsureShape PlaceholderWithDefault "
     "PreventGradient ReadVariableOp Snapshot StopGradient",
     [](const NodeCall& c) { return c[0]; }},
    {"MirrorPad Pad PadV2", ImportPad},
    {"OnesLike",
     [](const NodeCall& c) { return ExpandKnowing(ScalarLike(c[0], 1), ShapeOf(c[0])); }},
    {"Pack", [](const NodeCall& c) { return Stack(c.List(0, c.size()), c.Axis("axis", 0)); }},
    {"ParallelConcat", [](const NodeCall& c) { return Concat(c.List(0, c.size()), 0); }},
    {"Placeholder PlaceholderV2",
     [](const NodeCall& c) { return c.Fail(Invalid("it is not fed")); }},
    {"Rank", [](const NodeCall& c) { return AsI32(Squeeze(ShapeOf(ShapeOf(c[0])), {0})); }},
    {"Reshape", ImportReshape},
    {"Reverse ReverseV2", ImportReverse},
    {"ReverseSequence", ImportReverseSequence},
    {"Roll", ImportRoll},
    {"Shape ShapeN VariableShape", ImportShapes},
    {"Size",
     [](const NodeCall& c) { return Cast(AsScalar(CountOf(c[0])), c.Type("out_type", kDtInt32)); }},
    {"Slice", ImportSlice},
    {"Split",
     [](const NodeCall& c) { return SplitEvenly(c[1], c.AxisOperand(0), c.Int("num_split")); }},
    {"SplitV", ImportSplitV},
    {"Squeeze", ImportSqueeze},
    {"StridedSlice", [](const NodeCall& c) { return StridedSliceOf(c, c[0]); }},
    {"TensorStridedSliceUpdate", [](const NodeCall& c) { return WithStridedSlice(c, c[0]); }},
    {"Tile",
     [](const NodeCall& c) { return Emit(c.builder(), op::Tile{}, {c[0], IndexVector(c[1])}); }},
    {"Transpose ConjugateTranspose",
     [](const NodeCall& c) { return Transpose(c[0], ConstantInts(c[1], "the permutation")); }},
    {"Unpack", [](const NodeCall& c) { return Unstack(c[0], c.Axis("axis", 0), c.Int("num")); }},

    {"ZerosLike",
     [](const NodeCall& c) { return ExpandKnowing(ScalarLike(c[0], 0), ShapeOf(c[0])); }},
};

}  // namespace

// Slicing the elements' own positions says where the new values go.
Expr WithStridedSlice(const NodeCall& c, Expr x) {
  const Expr count = CountOf(x);
  const Expr places = StridedSliceOf(c, ReshapeKnowing(Iota(count), ShapeOf(x)));
  const Expr changed = ScatterRows(op::ScatterMode::kAssign, Reshape(x, count), places,
                                   Expand(c[4], ShapeOf(places)));
  return ReshapeKnowing(changed, ShapeOf(x));
}

std::span<const OpRule> ArrayRules() { return kArrayRules; }

}  // namespace infer::tf
