// Inline ops that change the values of an image's pixels.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/elements.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/resizing.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/elementwise.h"

namespace infer::keras {
namespace {

// Gives `kOp` the colours in the last axis.
template <Expr (*kOp)(const OpCall&, Expr)>
Expr ColorOp(const OpCall& c) {
  if (!c.keras3() || !c.layer().channels_first()) return kOp(c, c.x());
  return MoveAxes(kOp(c, MoveAxes(c.x(), {-3}, {-1})), {-1}, {-3});
}

// To TensorFlow an image of reals runs from 0 to 1, and one of integers up to their largest.
Expr ConvertedPixels(Expr x, ElementType type, bool saturate) {
  const auto cast = [&](Expr y) { return saturate ? SaturatingCast(y, type) : Cast(y, type); };
  if (x.type() == type || (IsFloat(x.type()) && IsFloat(type))) return Cast(x, type);
  if (IsFloat(type)) return Cast(x, type) * (1 / HighestOf(x.type()));
  if (IsFloat(x.type())) return cast(x * (HighestOf(type) + 0.5));
  const int shift = std::ilogb(HighestOf(type)) - std::ilogb(HighestOf(x.type()));
  if (shift > 0) return cast(x) * std::ldexp(1, shift);
  return cast(FindElementwise("floordiv")->binary(x, ScalarLike(x, std::ldexp(1, -shift))));
}

Expr MixedColors(Expr x, std::array<double, 3> shares) {
  return Pick(x, -1, 0) * shares[0] + Pick(x, -1, 1) * shares[1] + Pick(x, -1, 2) * shares[2];
}

Expr GrayscaleOp(const OpCall& c, Expr x) {
  if (x.fact().dim(-1) == 1) return x;
  const Expr real = c.keras3() ? Widen(Cast(x, c.types().Real(x.type())))
                               : ConvertedPixels(x, ElementType::kF32, false);
  const Expr gray = Unsqueeze(MixedColors(real, {0.2989, 0.587, 0.114}), {-1});
  return c.keras3() ? Cast(gray, x.type()) : ConvertedPixels(gray, x.type(), false);
}

Expr LinearColorsOp(const OpCall& c) {
  struct Space {
    std::string_view name;
    std::array<double, 3> channels[3];
  };
  constexpr Space kSpaces[] = {
      {"image.rgb_to_yiq",
       {{0.299, 0.587, 0.114},
        {0.59590059, -0.27455667, -0.32134392},
        {0.2115, -0.52273617, 0.31119955}}},
      {"image.rgb_to_yuv",
       {{0.299, 0.587, 0.114},
        {-0.14714119, -0.28886916, 0.43601035},
        {0.61497538, -0.51496512, -0.10001026}}},
      {"image.yiq_to_rgb",
       {{1, 0.95598634, 0.6208248}, {1, -0.27201283, -0.64720424}, {1, -1.10674021, 1.70423049}}},
      {"image.yuv_to_rgb",
       {{1, 0, 1.13988303}, {1, -0.394642334, -0.58062185}, {1, 2.03206185, 0}}}};
  const Expr x = IsFloat(c.x().type()) ? c.x() : ConvertedPixels(c.x(), ElementType::kF32, true);
  Exprs channels;
  for (const auto& shares : std::ranges::find(kSpaces, c.name(), &Space::name)->channels) {
    channels.push_back(MixedColors(Widen(x), shares));
  }
  return Cast(Stack(channels, -1), x.type());
}

Expr ToHsvOp(const OpCall& /*call*/, Expr x) {
  const Expr red = Pick(x, -1, 0);
  const Expr green = Pick(x, -1, 1);
  const Expr blue = Pick(x, -1, 2);
  const Expr value = Max(Max(red, green), blue);
  const Expr range = value - Min(Min(red, green), blue);
  const Expr unit = Unary(op::UnaryKind::kReciprocal, range) * (1.0 / 6);
  const Expr others =
      Select(Equal(green, value), unit * (blue - red) + 2.0 / 6, unit * (red - green) + 4.0 / 6);
  const Expr hue =
      Where(Less(0, range), Select(Equal(red, value), unit * (green - blue), others), 0);
  return Stack({Select(Less(hue, 0), hue + 1, hue), Where(Less(0, value), range / value, 0), value},
               -1);
}

Expr FromHsvOp(const OpCall& /*call*/, Expr x) {
  const Expr saturation = Pick(x, -1, 1);
  const auto from = [&](double sextant) {
    return Unary(op::UnaryKind::kAbs, Pick(x, -1, 0) * 6 - sextant);
  };
  const auto channel = [&](Expr share) {
    return (saturation * (Unary(op::UnaryKind::kClamp, share, 0, 1) - 1) + 1) * Pick(x, -1, 2);
  };
  return Stack({channel(from(3) - 1), channel(from(2) * -1 + 2), channel(from(4) * -1 + 2)}, -1);
}

Expr AdjustedOp(const OpCall& c) {
  const ElementType type = c.x().type();
  Expr x = type == ElementType::kF16 ? c.x() : ConvertedPixels(c.x(), ElementType::kF32, false);
  if (c.name() == "image.adjust_brightness") {
    x = x + Cast(c.Needed("delta"), x.type());
  } else if (c.name() == "image.adjust_gamma") {
    x = Binary(op::BinaryKind::kPow, x, ScalarLike(x, c.Number("gamma", 1))) * c.Number("gain", 1);
  } else {
    const Expr mean = Reduce(op::ReduceKind::kMean, x, {-3, -2}, true);
    x = (x - mean) * Cast(c.Needed("contrast_factor"), x.type()) + mean;
  }
  return ConvertedPixels(x, type, true);
}

Expr StandardizedOp(const OpCall& c) {
  const auto mean = [](Expr values) {
    return Reduce(op::ReduceKind::kMean, values, {-3, -2, -1}, true);
  };
  const Expr x = Cast(c.x(), ElementType::kF32);
  const Expr centred = x - mean(x);
  const Expr least = Unary(op::UnaryKind::kReciprocal, Cast(CountOf(x, -3), x.type()));
  return centred * Rsqrt(Max(mean(centred * centred), least));
}

constexpr OpRule kColorOps[] = {
    {"HSVToRGB image.hsv_to_rgb", ColorOp<FromHsvOp>},
    {"RGBToGrayscale image.rgb_to_grayscale", ColorOp<GrayscaleOp>},
    {"RGBToHSV image.rgb_to_hsv", ColorOp<ToHsvOp>},
    {"image.adjust_brightness image.adjust_contrast image.adjust_gamma", AdjustedOp},
    {"image.convert_image_dtype",
     [](const OpCall& c) {
       return ConvertedPixels(c.x(), c.Type("dtype", c.x().type()), c.Flag("saturate"));
     }},
    {"image.grayscale_to_rgb", [](const OpCall& c) { return Concat({c.x(), c.x(), c.x()}, -1); }},
    {"image.per_image_standardization", StandardizedOp},
    {"image.rgb_to_yiq image.rgb_to_yuv image.yiq_to_rgb image.yuv_to_rgb", LinearColorsOp},
};

}  // namespace

std::span<const OpRule> ColorOps() { return kColorOps; }

}  // namespace infer::keras
