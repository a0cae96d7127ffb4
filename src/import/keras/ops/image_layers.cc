// Layers with spatial axes. Each works channels-last, between two transpositions if need be.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/resizing.h"
#include "import/keras/ops/windows.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

template <Expr (*kLayer)(const LayerCall&, Expr)>
Expr InChannelsLast(const LayerCall& c) {
  const Expr y = kLayer(c, ToChannelsLast(c.input().x, c.spatial(), c.channels_first()));
  // A global pool may have dropped the spatial axes.
  return FromChannelsLast(y, c.spatial(), c.channels_first() && y.fact().rank() != 2);
}

// The activation sees the layer's own layout, which matters to a softmax. Keras 2 takes any number
// of batch axes.
template <Expr (*kLayer)(const LayerCall&, Expr)>
Expr WithBiasAndActivation(const LayerCall& c) {
  Builder& b = c.builder();
  const Expr x = c.x();
  const int extra = x.fact().rank() - c.spatial() - 2;
  const Expr batch = extra > 0 ? ReshapeKnowing(x, JoinDims(b, {-1, DimsOf(x, extra + 1)})) : x;
  Expr y = kLayer(c, ToChannelsLast(batch, c.spatial(), c.channels_first()));
  if (const Expr bias = c.Weight("bias")) y = y + bias;
  const Json& activation = c.Option("activation");
  const bool anywhere = SimpleActivation(c, activation).has_value();
  if (anywhere) y = Activate(c, activation, y);
  y = FromChannelsLast(y, c.spatial(), c.channels_first());
  if (extra > 0) y = ReshapeKnowing(y, Concat({DimsOf(x, 0, extra + 1), DimsOf(y, 1)}, 0));
  return anywhere ? y : Activate(c, activation, y);
}

op::Window CheckedWindow(const LayerCall& c, Expr kernel) {
  op::Window window = KernelWindow(c, kernel);
  const Ints size = c.PerAxis("kernel_size");
  if (window.size.rank() != c.spatial() || (!size.empty() && size != window.size)) {
    c.Refuse(Invalid("its kernel_size is ", size, ", but its kernel is ", kernel.fact().shape));
  }
  return window;
}

Expr ConvLayer(const LayerCall& c, Expr x) {
  const Expr kernel = c.Weight("kernel");
  const Fact fact = kernel.fact();
  c.CheckSize("filters", fact.dim(-1));
  const int64_t channels = x.fact().dim(-1);
  c.CheckSize("groups", std::max<int64_t>(channels / std::max<int64_t>(fact.dim(-2), 1), 1));
  return Convolve(x, kernel, CheckedWindow(c, kernel));
}

Expr DepthwiseLayer(const LayerCall& c, Expr x) {
  const Expr kernel = c.Weight("depthwise_kernel");
  c.CheckSize("depth_multiplier", kernel.fact().dim(-1));
  c.CheckSize("groups", 1);
  const Expr y = ConvolveDepthwise(x, kernel, CheckedWindow(c, kernel));
  const Expr pointwise = c.Weight("pointwise_kernel");
  if (!pointwise) return y;
  c.CheckSize("filters", pointwise.fact().dim(-1));
  return Convolve(y, pointwise, {});
}

Expr ConvTransposeLayer(const LayerCall& c, Expr x) {
  const Expr kernel = c.Weight("kernel");
  c.CheckSize("filters", kernel.fact().dim(-2));
  c.CheckSize("groups", 1);
  CheckedWindow(c, kernel);
  return ConvolvedTransposed(c, x, kernel);
}

op::PoolKind PoolKindOf(const LayerCall& c) {
  return c.type().find("Max") != std::string::npos ? op::PoolKind::kMax : op::PoolKind::kAverage;
}

Expr PoolLayer(const LayerCall& c, Expr x) { return Pooled(c, PoolKindOf(c), x, c.spatial()); }

Expr AdaptivePoolLayer(const LayerCall& c, Expr x) {
  return AdaptivelyPooled(c, PoolKindOf(c), x, c.spatial());
}

Expr GlobalPoolLayer(const LayerCall& c, Expr x) {
  Ints axes;
  for (int axis = 1; axis <= c.spatial(); ++axis) axes.push_back(axis);
  const bool keep = c.Flag("keepdims");
  if (PoolKindOf(c) == op::PoolKind::kMax) return Reduce(op::ReduceKind::kMax, x, axes, keep);
  const bool masked = c.input().mask && c.spatial() == 1;
  if (!IsFloat(x.type()) && (c.translation().keras3 || masked || !IsInteger(x.type()))) {
    x = Cast(x, ElementType::kF32);
  }
  if (!masked) return Reduce(op::ReduceKind::kMean, x, axes, keep);
  const Expr mask = Unsqueeze(c.input().mask, {2});
  return Reduce(op::ReduceKind::kSum, Where(mask, x, 0), axes, keep) /
         Reduce(op::ReduceKind::kSum, Cast(mask, x.type()), axes, keep);
}

Expr PadOrCropLayer(const LayerCall& c, Expr x) {
  const bool crops = c.type().starts_with("Cropping");
  const std::string_view name = crops ? "cropping" : "padding";
  const Json& amounts = c.Option(name);
  // A number, a pair, or one of those for each axis.
  const bool shared = amounts.is_number() || (c.spatial() == 1 && amounts.at(0).is_number());
  Ints pads;
  for (int axis = 0; axis < c.spatial(); ++axis) {
    const Ints pair = IntegersIn(shared ? amounts : amounts.at(axis)).value_or(Ints());
    const bool valid = !pair.empty() && pair.size() <= 2 && std::min(pair[0], pair.back()) >= 0;
    if (!valid || (!shared && std::ssize(amounts) != c.spatial())) {
      return c.Refuse(WrongKind(Part::kOption, name, "one or two sizes for each spatial axis"));
    }
    for (const int64_t side : {pair.front(), pair.back()}) pads.push_back(crops ? -side : side);
  }
  return Pad(x, Reshape(IntsConstant(c.builder(), pads), Shape{-1, 2}), op::PadMode::kConstant, {},
             1);
}

Expr UpSamplingLayer(const LayerCall& c, Expr x) {
  const Ints factors = SpatialOption(c, "size", c.spatial());
  op::Resize repeat = {.coordinates = op::Coordinates::kAsymmetric,
                       .rounding = op::NearestRounding::kFloor};
  Exprs dims;
  for (int axis = 1; axis <= c.spatial(); ++axis) {
    repeat.axes.push_back(axis);
    dims.push_back(DimOf(x, axis));
  }
  const Expr size = Concat(dims, 0) * IntsConstant(c.builder(), factors);
  const std::string_view method = c.Text("interpolation", "nearest");
  if (method == "nearest") return Emit(c.builder(), repeat, {x, {}, {}, size});
  const Expr y = Resampled(x, size, method);
  return c.translation().keras3 ? RoundingCast(y, x.type()) : y;
}

Values UpSampling2DLayer(const LayerCall& c) {
  const Expr y = InChannelsLast<UpSamplingLayer>(c);
  // Keras 2 leaves what it interpolated in f32.
  const bool wide = !c.translation().keras3 && c.Text("interpolation", "nearest") != "nearest";
  return {{y, {}, wide ? y : Expr()}};
}

constexpr LayerRule kImageRules[] = {
    {"AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
     "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D",
     InChannelsLast<AdaptivePoolLayer>},
    {"AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D",
     InChannelsLast<PoolLayer>},
    {"Conv1D Conv2D Conv3D", WithBiasAndActivation<ConvLayer>},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", WithBiasAndActivation<ConvTransposeLayer>},
    {"Cropping1D Cropping2D Cropping3D ZeroPadding1D ZeroPadding2D ZeroPadding3D",
     InChannelsLast<PadOrCropLayer>},
    {"DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D",
     WithBiasAndActivation<DepthwiseLayer>},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D "
     "GlobalMaxPooling2D GlobalMaxPooling3D",
     InChannelsLast<GlobalPoolLayer>},
    {"UpSampling1D UpSampling3D", InChannelsLast<UpSamplingLayer>},
    {"UpSampling2D", UpSampling2DLayer},
};

}  // namespace

std::span<const LayerRule> ImageRules() { return kImageRules; }

}  // namespace infer::keras
