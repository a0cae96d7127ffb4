// Layers with spatial axes. Each works channels-last, between two transpositions if need be.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "ops/pooling.h"

namespace infer::keras {
namespace {

template <Expr (*kLayer)(const LayerCall&, Expr)>
Expr InChannelsLast(const LayerCall& c) {
  const Expr y = kLayer(c, ToChannelsLast(c.x(), c.spatial(), c.channels_first()));
  // A global pool may have dropped the spatial axes.
  return FromChannelsLast(y, c.spatial(), c.channels_first() && y.fact().rank() != 2);
}

// The checks on a window come later than this arithmetic.
int64_t Bounded(int64_t value) { return std::clamp<int64_t>(value, 0, INT32_MAX); }

op::Window LayerWindow(const LayerCall& c, std::string_view size_option) {
  op::Window window = {.size = c.PerAxis(size_option),
                       .strides = c.PerAxis("strides"),
                       .dilations = c.PerAxis("dilation_rate")};
  window.size.resize(c.spatial());
  if (window.dilations.empty()) window.dilations.assign(c.spatial(), 1);
  const std::string& padding = c.Option("padding").text();
  if (padding == "same") {
    window.padding = op::Padding::kSameUpper;
  } else if (padding == "causal") {
    window.pads_begin = {(Bounded(window.size[0]) - 1) * Bounded(window.dilations[0])};
  } else if (padding != "valid") {
    c.Refuse(Invalid("the padding cannot be '", padding, "'"));
  }
  return window;
}

Expr ConvLayer(const LayerCall& c, Expr x) {
  op::Window window = LayerWindow(c, "kernel_size");
  if (c.type().starts_with("Conv")) return Finish(c, Convolve(x, c.Weight("kernel"), window));
  const Expr y = ConvolveDepthwise(x, c.Weight("depthwise_kernel"), std::move(window));
  const Expr pointwise = c.Weight("pointwise_kernel");
  return Finish(c, pointwise ? Convolve(y, pointwise, {}) : y);
}

Expr ConvTransposeLayer(const LayerCall& c, Expr x) {
  op::Window window = LayerWindow(c, "kernel_size");
  if (window.strides.empty()) window.strides.assign(c.spatial(), 1);
  const Ints extra = c.PerAxis("output_padding");
  const bool same = window.padding == op::Padding::kSameUpper;
  Exprs size;
  for (int axis = 0; axis < c.spatial(); ++axis) {
    const int64_t stride = Bounded(window.strides[axis]);
    const int64_t extent = (Bounded(window.size[axis]) - 1) * Bounded(window.dilations[axis]) + 1;
    int64_t last = same ? stride : std::max(extent, stride);
    if (!extra.empty()) last = (same ? extent % 2 : extent) + Bounded(extra[axis]);
    size.push_back((DimOf(x, axis + 1) - 1) * static_cast<double>(stride) +
                   static_cast<double>(last));
  }
  return Finish(c, ConvolveTransposed(x, c.Weight("kernel"), std::move(window), Concat(size, 0)));
}

Expr PoolLayer(const LayerCall& c, Expr x) {
  op::Window window = LayerWindow(c, "pool_size");
  if (window.strides.empty()) window.strides = window.size;
  const auto kind = c.type().starts_with("Max") ? op::PoolKind::kMax : op::PoolKind::kAverage;
  return Emit(c.builder(), op::Pool{kind, std::move(window)}, {x});
}

Expr GlobalPoolLayer(const LayerCall& c, Expr x) {
  Ints axes;
  for (int axis = 1; axis <= c.spatial(); ++axis) axes.push_back(axis);
  const bool keep = c.Flag("keepdims");
  if (c.type().starts_with("GlobalMax")) return Reduce(op::ReduceKind::kMax, x, axes, keep);
  if (!c.input().mask || c.spatial() != 1) return Reduce(op::ReduceKind::kMean, x, axes, keep);
  const Expr mask = Unsqueeze(c.input().mask, {2});
  return Reduce(op::ReduceKind::kSum, Where(mask, x, 0), axes, keep) /
         Reduce(op::ReduceKind::kSum, Cast(mask, x.type()), axes, keep);
}

Expr PadOrCropLayer(const LayerCall& c, Expr x) {
  const bool crops = c.type().starts_with("Cropping");
  const Json& amounts = c.Option(crops ? "cropping" : "padding");
  Ints pads;
  for (int axis = 0; axis < c.spatial(); ++axis) {
    // A number, a pair, or one of those for each axis.
    const bool shared = amounts.is_number() || (c.spatial() == 1 && amounts.at(0).is_number());
    const Ints pair = IntsIn(shared ? amounts : amounts.at(axis));
    if (pair.empty()) return c.Refuse(Invalid("it has no amount for spatial axis ", axis));
    for (const int64_t side : {pair.front(), pair.back()})
      pads.push_back(Bounded(side) * (crops ? -1 : 1));
  }
  return Pad(x, Reshape(IntsConstant(c.builder(), pads), Shape{-1, 2}), op::PadMode::kConstant, {},
             1);
}

Expr Interpolate(const LayerCall& c, Expr x, Expr size) {
  constexpr std::pair<std::string_view, op::Interpolation> kKinds[] = {
      {"nearest", op::Interpolation::kNearest},
      {"bilinear", op::Interpolation::kLinear},
      {"bicubic", op::Interpolation::kCubic}};
  const std::string& name = c.Option("interpolation").text();
  for (const auto& [known, kind] : kKinds) {
    if (name == known) return ResizeImage(x, size, kind, false, true);
  }
  return c.Refuse(Unsupported("the interpolation '", name, "'"));
}

Expr UpSamplingLayer(const LayerCall& c, Expr x) {
  const Ints factors = c.PerAxis("size");
  op::Resize repeat = {.coordinates = op::Coordinates::kAsymmetric,
                       .rounding = op::NearestRounding::kFloor};
  Exprs dims;
  for (int axis = 1; axis <= c.spatial(); ++axis) {
    repeat.axes.push_back(axis);
    dims.push_back(DimOf(x, axis));
  }
  const Expr size = Concat(dims, 0) * IntsConstant(c.builder(), factors);
  const std::string& kind = c.Option("interpolation").text();
  if (!kind.empty() && kind != "nearest") return Interpolate(c, x, size);
  return Emit(c.builder(), repeat, {x, {}, {}, size});
}

Expr ResizingLayer(const LayerCall& c, Expr x) {
  for (const std::string_view option :
       {"crop_to_aspect_ratio", "pad_to_aspect_ratio", "antialias"}) {
    if (c.Flag(option)) return c.Refuse(Unsupported("the option ", option));
  }
  return Interpolate(
      c, x, IntsConstant(c.builder(), {c.Option("height").integer(), c.Option("width").integer()}));
}

constexpr LayerRule kImageRules[] = {
    {"AveragePooling1D AveragePooling2D AveragePooling3D MaxPooling1D MaxPooling2D MaxPooling3D",
     InChannelsLast<PoolLayer>},
    {"Conv1D Conv2D Conv3D DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D",
     InChannelsLast<ConvLayer>},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", InChannelsLast<ConvTransposeLayer>},
    {"Cropping1D Cropping2D Cropping3D ZeroPadding1D ZeroPadding2D ZeroPadding3D",
     InChannelsLast<PadOrCropLayer>},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D "
     "GlobalMaxPooling2D GlobalMaxPooling3D",
     InChannelsLast<GlobalPoolLayer>},
    {"Resizing", InChannelsLast<ResizingLayer>},
    {"UpSampling1D UpSampling2D UpSampling3D", InChannelsLast<UpSamplingLayer>},
};

}  // namespace

std::span<const LayerRule> ImageRules() { return kImageRules; }

}  // namespace infer::keras
