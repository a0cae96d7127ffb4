// Hue, saturation and contrast. The last axis holds the channels.

#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

Expr ChannelOf(Expr x, int64_t channel) { return Slice(x, -1, channel, channel + 1); }
Expr WithinUnit(Expr x) { return Unary(op::UnaryKind::kClamp, x, 0, 1); }

struct Hsv {
  explicit Hsv(Expr rgb)
      : value(Reduce(op::ReduceKind::kMax, rgb, {-1}, true)),
        range(value - Reduce(op::ReduceKind::kMin, rgb, {-1}, true)),
        saturation(Where(Less(0, value), range / value, 0)) {
    const auto sector = [&](int64_t top) {
      const Expr lean = ChannelOf(rgb, (top + 1) % 3) - ChannelOf(rgb, (top + 2) % 3);
      return lean / (range * 6) + static_cast<double>(top) / 3;
    };
    const auto is_top = [&](int64_t channel) { return Equal(ChannelOf(rgb, channel), value); };
    hue = Where(Less(0, range),
                Select(is_top(0), sector(0), Select(is_top(1), sector(1), sector(2))), 0);
    hue = Select(Less(hue, 0), hue + 1, hue);
  }

  Expr value;
  Expr range;
  Expr saturation;
  Expr hue;
};

// The colour whose channels go from `value - range` up to `value`.
Expr RgbOf(Expr hue, Expr value, Expr range) {
  const auto from = [&](double centre) { return AbsOf(hue * 6 - centre); };
  const Expr shares = WithinUnit(Concat({from(3) - 1, from(2) * -1 + 2, from(4) * -1 + 2}, -1));
  return value + range * (shares - 1);
}

Expr ImportRgbToHsv(const NodeCall& c) {
  const Hsv hsv(Widen(c[0]));
  return Cast(Concat({hsv.hue, hsv.saturation, hsv.value}, -1), c[0].type());
}

Expr ImportHsvToRgb(const NodeCall& c) {
  const Expr x = Widen(c[0]);
  return Cast(RgbOf(ChannelOf(x, 0), ChannelOf(x, 2), ChannelOf(x, 1) * ChannelOf(x, 2)),
              c[0].type());
}

Expr ImportAdjustHue(const NodeCall& c) {
  const Hsv hsv(AsF32(c[0]));
  const Expr turned = hsv.hue + c[1];
  return Cast(RgbOf(turned - RoundDown(turned), hsv.value, hsv.range), c[0].type());
}

Expr ImportAdjustSaturation(const NodeCall& c) {
  const Hsv hsv(AsF32(c[0]));
  return Cast(RgbOf(hsv.hue, hsv.value, WithinUnit(hsv.saturation * c[1]) * hsv.value),
              c[0].type());
}

Expr ImportAdjustContrast(const NodeCall& c) {
  const Expr x = AsF32(c[0]);
  const Expr mean = Reduce(op::ReduceKind::kMean, x, {-3, -2}, true);
  return Cast((x - mean) * c[1] + mean, c[0].type());
}

constexpr OpRule kColourRules[] = {
    {"AdjustContrastv2", ImportAdjustContrast},
    {"AdjustHue", ImportAdjustHue},
    {"AdjustSaturation", ImportAdjustSaturation},
    {"HSVToRGB", ImportHsvToRgb},
    {"RGBToHSV", ImportRgbToHsv},
};

}  // namespace

std::span<const OpRule> ColourRules() { return kColourRules; }

}  // namespace infer::tf
