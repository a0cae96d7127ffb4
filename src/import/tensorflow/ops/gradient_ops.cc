// The ops that only gradients use. Those of a convolution's input are in convolution_ops.cc.

#include <absl/functional/function_ref.h>

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/convolution/pooling.h"

namespace infer::tf {
namespace {

// All axes but the last.
Ints LeadingAxes(Expr x) {
  Ints axes;
  for (int axis = 0; axis + 1 < RankOf(x); ++axis) axes.push_back(axis);
  return axes;
}

Expr ImportBiasAddGrad(const NodeCall& c) {
  const bool first = ImageLayout(c).channels_first;
  const Expr x = ToChannelsLast(c[0], first ? std::max(RankOf(c[0]) - 2, 0) : 0, first);
  return Cast(SumOver(Widen(FlattenAt(x, -1)), {0}), x.type());
}

// The axes along which each of two shapes was broadcast.
Exprs ImportBroadcastGradientArgs(const NodeCall& c) {
  const Expr rank = Max(DimOf(c[0], 0), DimOf(c[1], 0));
  const auto padded = [&](Expr dims) { return PadAxis(dims - 1, 0, rank - DimOf(dims, 0), 0) + 1; };
  const Expr equal =
      ReduceBools(false, Equal(padded(c[0]), padded(c[1])), IntsConstant(c.builder(), {0}), true);
  const Expr differ = Not(And(equal, Equal(DimOf(c[0], 0), DimOf(c[1], 0))));
  const auto axes = [&](Expr dims) {
    return Cast(TruePlaces(And(Equal(padded(dims), 1), differ)), dims.type());
  };
  return {axes(c[0]), axes(c[1])};
}

Exprs ImportConcatOffset(const NodeCall& c) {
  const Exprs shapes = c.List(1, c.size());
  const Expr rank = DimOf(shapes[0], 0);
  const Expr on_axis = Cast(Equal(Iota(rank), Mod(AsI64(c[0]), rank)), shapes[0].type());
  Exprs offsets = {on_axis * 0};
  for (size_t i = 0; i + 1 < shapes.size(); ++i)
    offsets.push_back(offsets.back() + shapes[i] * on_axis);
  return offsets;
}

// A product of the input's patches with the gradient, for each group of channels.
Expr ImportFilterGrad(const NodeCall& c) {
  const ImageLayout layout(c);
  const bool takes_filter = c.op() == "Conv2DBackpropFilterV2" || c.op() == "Conv3DBackpropFilter";
  const Ints shape = ConstantInts(takes_filter ? ShapeOf(c[1]) : c[1], "the filter's shape");
  if (shape.rank() != layout.spatial + 2 || CheckedCount(shape).value_or(0) == 0)
    return c.Fail(Invalid("a filter cannot have the shape ", shape));
  op::Window window = layout.WindowOf(c);
  window.dilations = layout.SpatialPart(c, c.IntList("dilations"), 1, "dilations");
  window.size.assign(shape.begin(), shape.end() - 2);

  const Expr x = layout.In(c[0]);
  const Expr gradient = layout.In(c[2]);
  const int64_t depth = c.OpHas("Depthwise") ? 1 : shape[layout.spatial];
  const int64_t taps = Count(window.size);
  const Expr groups = DimOf(x, -1) / static_cast<double>(depth);
  const Expr places = CountOf(gradient, 0, -1);
  const Expr patches =
      Transpose(WindowsOf(x, window),
                layout.spatial == 2 ? Ints{0, 1, 3, 2, 4, 5} : Ints{0, 1, 3, 5, 2, 4, 6, 7});
  const Expr left = Transpose(ReshapeDims(patches, {places, taps, groups, depth}), {2, 0, 1, 3});
  const Expr right =
      Transpose(ReshapeDims(gradient, {places, groups, DimOf(gradient, -1) / groups}), {1, 0, 2});
  const Expr sums =
      MatMul(ReshapeDims(left, {groups, places, taps * depth}), right, /*transpose_a=*/true);
  return Reshape(Transpose(sums, {1, 0, 2}), shape);
}

op::Window PoolWindowOf(const NodeCall& c, const ImageLayout& layout) {
  op::Window window = layout.WindowOf(c);
  const bool as_inputs = c.op().ends_with("V2");
  window.size = layout.SpatialPart(c, as_inputs ? ConstantInts(c[3], "ksize") : c.IntList("ksize"),
                                   1, "ksize");
  if (as_inputs)
    window.strides = layout.SpatialPart(c, ConstantInts(c[4], "strides"), 1, "strides");
  return window;
}

// The gradient of `move`, which only copies the elements of a tensor of that shape, or gives zeros.
Expr MovedBack(Expr gradient, Expr shape, absl::FunctionRef<Expr(Expr)> move) {
  const Expr count = ProductOf(shape);
  const Expr sources = move(ReshapeKnowing(Iota(count) + 1, shape));
  const Expr sums =
      ScatterRows(op::ScatterMode::kAdd, Filled(gradient, 0, count + 1), sources, gradient);
  return ReshapeKnowing(Slice(sums, 0, 1, kToTheEnd), shape);
}

Expr ImportMirrorPadGrad(const NodeCall& c) {
  const bool reflects = c.Choice("mode", "SYMMETRIC REFLECT") == "REFLECT";
  return MovedBack(c[0], ShapeOf(c[0]) - SumOver(AsI64(c[1]), {1}), [&](Expr x) {
    return Pad(x, c[1], reflects ? op::PadMode::kReflect : op::PadMode::kSymmetric);
  });
}

// In a volume, each element that is about as large as the maximum gets the whole gradient.
Expr ImportMaxPool3dGrad(const NodeCall& c) {
  c.One("TInput", AttrKind::kType);
  const ImageLayout layout(c);
  const op::Window window = PoolWindowOf(c, layout);
  const auto windows = [&](Expr x) { return WindowsOf(x, window); };
  const auto spread = [&](int input) { return Unsqueeze(layout.In(c[input]), {2, 4, 6}); };
  const Expr x = layout.In(c[0]);
  const Expr shares = Where(Less(AbsOf(Widen(windows(x) - spread(1))), 1e-5), spread(2), 0);
  return layout.Out(MovedBack(shares, ShapeOf(x), windows));
}

// The operands are the gradient, the function's operand and its result.
Expr ImportLrnGrad(const NodeCall& c) {
  const double alpha = c.Real("alpha", 1);
  const double beta = c.Real("beta", 0.5F);
  const Expr gradient = Widen(c[0]);
  const Expr x = Widen(c[1]);
  const Expr channels = Iota(DimOf(x, -1));
  const Expr near = Cast(LessOrEqual(AbsOf(Unsqueeze(channels, {1}) - channels),
                                     IntConstant(c.builder(), c.Int("depth_radius", 5))),
                         x.type());
  const Expr norm = MatMul(x * x, near) * alpha + c.Real("bias", 1);
  return Cast(gradient * Binary(op::BinaryKind::kPow, norm, ScalarLike(x, -beta)) -
                  x * MatMul(gradient * Widen(c[2]) / norm, near) * (2 * alpha * beta),
              c[0].type());
}

Expr ImportMaxPoolGrad(const NodeCall& c) {
  c.Skip(1);  // The maxima are found again, with their places.
  const ImageLayout layout(c);
  const Expr x = layout.In(c[0]);
  const Expr places =
      EmitAll(c.builder(), op::Pool{op::PoolKind::kMax, PoolWindowOf(c, layout), true}, {x}, 2)[1];
  const auto flat = [](Expr y) {
    return ReshapeDims(y, {DimOf(y, 0), CountOf(y, 1, -1), DimOf(y, -1)});
  };
  const Expr sums = Emit(c.builder(), op::ScatterElements{1, op::ScatterMode::kAdd},
                         {Filled(x, 0, ShapeOf(flat(x))), flat(places), flat(layout.In(c[2]))});
  return layout.Out(ReshapeKnowing(sums, ShapeOf(x)));
}

// Each channel is taken as an image of its own, and the window as a filter of ones.
Expr ImportAvgPoolGrad(const NodeCall& c) {
  Builder& b = c.builder();
  const ImageLayout layout(c);
  const op::Window window = PoolWindowOf(c, layout);
  const Expr shape = IndexVector(c[0]);
  const Expr size =
      FoldKnownInts(Slice(shape, 0, layout.first_axis(), layout.first_axis() + layout.spatial));
  const Expr gradient = layout.channels_first ? c[1] : ChannelsFirst(c[1], layout.spatial + 2);
  const Expr ones = Filled(gradient, 1, JoinDims(b, {IntsConstant(b, window.size), 1, 1}));
  const Expr counts = Convolve(Filled(gradient, 1, JoinDims(b, {1, size, 1})), ones, window);
  const Expr shares =
      ReshapeDims(gradient, {CountOf(gradient, 0, 2), DimsOf(gradient, 2), 1}) / counts;
  const Expr sums =
      ReshapeDims(ConvolveTransposed(shares, ones, window, size), {DimsOf(gradient, 0, 2), size});
  return ReshapeKnowing(layout.channels_first ? sums : ChannelsLast(sums, layout.spatial + 2),
                        shape);
}

Exprs ImportBatchNormGrad(const NodeCall& c) {
  ImageLayout layout(c);
  if (c[0].fact().rank() == 5) layout.spatial = 3;
  c.Skip(5);
  const Expr gradient = Widen(layout.In(c[0]));
  const Ints axes = LeadingAxes(gradient);
  const Expr scale = Rsqrt(c[4] + c.Real("epsilon", 1e-4F));
  const Expr normal = (Widen(layout.In(c[1])) - c[3]) * scale;
  const Expr of_offset = SumOver(gradient, axes);
  const Expr of_gamma = SumOver(gradient * normal, axes);
  const Expr count = Cast(CountOf(gradient, 0, -1), gradient.type());
  const Expr own = c.Flag("is_training", true)
                       ? gradient - of_offset / count - normal * (of_gamma / count)
                       : gradient;
  return {layout.Out(Cast(own * (c[2] * scale), c[0].type())), of_gamma, of_offset};
}

// Resizing an identity matrix gives the weights along one axis.
template <op::Interpolation kKind>
Expr ImportResizeGrad(const NodeCall& c) {
  Builder& b = c.builder();
  const bool nearest = kKind == op::Interpolation::kNearest;
  const Expr size = nearest ? IndexVector(c[1]) : DimsOf(c[1], 1, 3);
  Expr sums = AsF32(c[0]);
  for (const int64_t axis : {0, 1}) {
    const Expr places = Iota(FoldKnownInts(Slice(size, 0, axis, axis + 1)));
    const Expr identity = Unsqueeze(AsF32(Equal(Unsqueeze(places, {1}), places)), {0, 2});
    const Expr weights = ResizeImage(identity, JoinDims(b, {DimOf(sums, 1), 1}), kKind,
                                     c.Flag("align_corners"), c.Flag("half_pixel_centers"));
    sums = Transpose(MatMul(Transpose(sums, {0, 2, 3, 1}), Squeeze(weights, {0, 2})), {0, 1, 3, 2});
  }
  return Cast(sums, c[nearest ? 0 : 1].type());
}

// A gradient of zero stays one, even where the slope is infinite.
Expr ZeroWhereUnused(const NodeCall& c, Expr result) {
  return Where(Not(Equal(c[1], 0)), result, 0);
}

constexpr double kSeluScale = 1.0507009873554804934;
constexpr double kSeluAlpha = 1.6732632423543772848;

constexpr OpRule kGradientRules[] = {
    {"AvgPool3DGrad AvgPoolGrad", ImportAvgPoolGrad},
    {"BiasAddGrad", ImportBiasAddGrad},
    {"BroadcastGradientArgs", ImportBroadcastGradientArgs},
    {"ConcatOffset", ImportConcatOffset},
    {"Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv3DBackpropFilter Conv3DBackpropFilterV2 "
     "DepthwiseConv2dNativeBackpropFilter",
     ImportFilterGrad},
    {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", ImportBatchNormGrad},
    {"LRNGrad", ImportLrnGrad},
    {"MaxPool3DGrad", ImportMaxPool3dGrad},
    {"MaxPoolGrad MaxPoolGradV2", ImportMaxPoolGrad},
    {"MirrorPadGrad", ImportMirrorPadGrad},
    {"ResizeBicubicGrad", ImportResizeGrad<op::Interpolation::kCubic>},
    {"ResizeBilinearGrad", ImportResizeGrad<op::Interpolation::kLinear>},
    {"ResizeNearestNeighborGrad", ImportResizeGrad<op::Interpolation::kNearest>},
    {"StridedSliceGrad",
     [](const NodeCall& c) {
       return WithStridedSlice(
           c, ReshapeKnowing(Filled(c[4], 0, IndexVector(c[0])), IndexVector(c[0])));
     }},

    // The gradient, and then the function's operand or its result.
    {"EluGrad", [](const NodeCall& c) { return Select(Less(c[1], 0), (c[1] + 1) * c[0], c[0]); }},
    {"LeakyReluGrad",
     [](const NodeCall& c) { return Select(Less(0, c[1]), c[0], c[0] * c.Real("alpha", 0.2F)); }},
    {"Relu6Grad",
     [](const NodeCall& c) { return c[0] * Cast(And(Less(0, c[1]), Less(c[1], 6)), c[0].type()); }},
    {"ReluGrad", [](const NodeCall& c) { return c[0] * Cast(Less(0, c[1]), c[0].type()); }},
    {"SeluGrad",
     [](const NodeCall& c) {
       return c[0] * Where(Less(c[1], 0), c[1] + kSeluScale * kSeluAlpha, kSeluScale);
     }},
    {"SoftplusGrad", [](const NodeCall& c) { return c[0] * Unary(op::UnaryKind::kSigmoid, c[1]); }},
    {"SoftsignGrad",
     [](const NodeCall& c) { return c[0] / ((AbsOf(c[1]) + 1) * (AbsOf(c[1]) + 1)); }},

    // The function's result, and then the gradient.
    {"InvGrad ReciprocalGrad",
     [](const NodeCall& c) { return ZeroWhereUnused(c, c[1] * -1 * c[0] * c[0]); }},
    {"RsqrtGrad",
     [](const NodeCall& c) { return ZeroWhereUnused(c, c[1] * -0.5 * c[0] * (c[0] * c[0])); }},
    {"SigmoidGrad", [](const NodeCall& c) { return c[1] * c[0] * (c[0] * -1 + 1); }},
    {"SqrtGrad", [](const NodeCall& c) { return ZeroWhereUnused(c, c[1] * 0.5 / c[0]); }},
    {"TanhGrad", [](const NodeCall& c) { return c[1] * (c[0] * c[0] * -1 + 1); }},
};

}  // namespace

std::span<const OpRule> GradientRules() { return kGradientRules; }

}  // namespace infer::tf
