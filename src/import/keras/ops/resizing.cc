#include "import/keras/ops/resizing.h"

#include <cmath>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/images.h"
#include "ops/sampling/resize.h"

namespace infer::keras {
namespace {

Expr AsReal(Expr x) { return Cast(x, ElementType::kF32); }

// The height that x's width implies in the proportions of `size`, and the other way round.
Expr ImpliedSize(Expr x, Expr size) {
  const Expr implied = AsReal(Reverse(ImageSize(x), 0) * size) / AsReal(Reverse(size, 0));
  return Cast(implied, ElementType::kI64);
}

}  // namespace

Expr OnImages(Expr x, bool channels_first, absl::FunctionRef<Expr(Expr)> change) {
  const bool single = x.fact().rank() == 3;
  const Expr batch = ToChannelsLast(single ? Unsqueeze(x, {0}) : x, 2, channels_first);
  const Expr y = FromChannelsLast(change(batch), 2, channels_first);
  return single ? Squeeze(y, {0}) : y;
}

Expr ImageSize(Expr x) { return Concat({DimOf(x, 1), DimOf(x, 2)}, 0); }

Expr CropImages(Expr x, Expr begin, Expr size) {
  Builder& b = x.builder();
  return Emit(b, op::Slice{}, {x, begin, begin + size, IntsConstant(b, {1, 2})});
}

Expr SizeWithin(Expr x, Expr size) { return Max(Min(ImageSize(x), ImpliedSize(x, size)), 1); }

Expr CropCentre(Expr x, Expr size) { return CropImages(x, (ImageSize(x) - size) / 2, size); }

Expr Resampled(Expr x, Expr size, std::string_view method, bool antialias) {
  using enum op::Interpolation;
  if (method == "nearest") return ResizeImage(x, size, kNearest, false, true);
  constexpr std::pair<std::string_view, op::Interpolation> kKinds[] = {
      {"area", kArea},
      {"bicubic", kCubic},
      {"bilinear", kLinear},
      {"gaussian", kGaussian},
      {"lanczos3", kLanczos3},
      {"lanczos5", kLanczos5},
      {"mitchellcubic", kMitchell}};
  for (const auto& [name, kind] : kKinds) {
    if (name != method) continue;
    if (!antialias && (kind == kLinear || kind == kCubic))
      return ResizeImage(x, size, kind, false, true);
    op::Resize resize = {.axes = {1, 2}, .interpolation = kind};
    if (kind == kArea) {
      resize.coordinates = op::Coordinates::kAsymmetric;
      resize.arithmetic = op::Arithmetic::kTensorFlow;
    } else {
      resize.antialias = antialias;
      resize.exclude_outside = true;
      resize.cubic_a = -0.5F;
      resize.arithmetic = op::Arithmetic::kTensorFlowSpans;
    }
    return Emit(x.builder(), resize, {AsReal(x), {}, {}, size});
  }
  return Refuse(x.builder(), Unsupported("the interpolation '", method, "'"));
}

Expr ResizedWithOptions(const LayerCall& call, Expr x, Expr size) {
  const double fill = call.Number("fill_value", 0);
  if (const std::string_view mode = call.Text("fill_mode", "constant"); mode != "constant") {
    return call.Refuse(Unsupported("the fill_mode '", mode, "'"));
  }
  if (call.Flag("crop_to_aspect_ratio")) x = CropCentre(x, SizeWithin(x, size));
  if (call.Flag("pad_to_aspect_ratio")) {
    const Expr margin = Max(ImpliedSize(x, size) - ImageSize(x), 0) / 2;
    x = Pad(x, Stack({margin, margin}, 1), op::PadMode::kConstant, ScalarLike(x, fill), 1);
  }
  const std::string_view method = call.Text("interpolation", "bilinear");
  return RoundingCast(Resampled(x, size, method, call.Flag("antialias")), x.type());
}

Expr SaturatingCast(Expr x, ElementType type) {
  if (x.type() == type || x.type() == ElementType::kBool) return Cast(x, type);
  // Neither end may be rounded outwards by x's type.
  const auto within = [&](double end) {
    if (!IsFloat(x.type()) || end == 0) return end;
    const double unit = std::ldexp(1, std::ilogb(end) + 1 - SignificantBits(x.type()));
    return std::trunc(end / unit) * unit;
  };
  if (LowestOf(type) > LowestOf(x.type())) x = Max(x, within(LowestOf(type)));
  if (HighestOf(type) < HighestOf(x.type())) x = Min(x, within(HighestOf(type)));
  return Cast(x, type);
}

Expr RoundingCast(Expr x, ElementType type) {
  if (IsFloat(type)) return Cast(x, type);
  return SaturatingCast(IsFloat(x.type()) ? Unary(op::UnaryKind::kRound, x) : x, type);
}

}  // namespace infer::keras
