// Resizing, cropping and warping. Coordinates are found in f32 by TensorFlow's own steps, since
// their rounding decides which pixel is read.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/sampling/sampling.h"

namespace infer::tf {
namespace {

template <op::Interpolation kKind>
Expr ImportResize(const NodeCall& c) {
  return ResizeImage(c[0], c[1], kKind, c.Flag("align_corners"), c.Flag("half_pixel_centers"));
}

Expr ImportScaleAndTranslate(const NodeCall& c) {
  using enum op::Interpolation;
  constexpr std::pair<std::string_view, op::Interpolation> kFilters[] = {
      {"lanczos3", kLanczos3}, {"lanczos5", kLanczos5}, {"gaussian", kGaussian},     {"box", kBox},
      {"triangle", kLinear},   {"keyscubic", kCubic},   {"mitchellcubic", kMitchell}};
  const std::string_view name = c.Text("kernel_type", "lanczos3");
  const auto* filter =
      std::ranges::find_if(kFilters, [&](const auto& row) { return row.first == name; });
  if (filter == std::end(kFilters)) return c.Fail(Unsupported("the kernel_type '", name, "'"));
  const Expr x = AsF32(c[0]);
  const Expr size = IndexVector(c[1]);
  // As tf.image.resize calls it. Where another use shows only in a Run, the size of -1 fails that.
  const Expr plain = And(Equal(c[2], AsF32(size) / AsF32(DimsOf(x, 1, 3))), Equal(c[3], 0));
  if (plain.fact().value && std::ranges::count(ConstantInts(plain, ""), 0) > 0) {
    return c.Fail(Unsupported("a translation, or a scale other than that of the sizes"));
  }
  const op::Resize resize = {.axes = {1, 2},
                             .interpolation = filter->second,
                             .antialias = c.Flag("antialias", true),
                             .exclude_outside = true,
                             .cubic_a = -0.5F,
                             .arithmetic = op::Arithmetic::kTensorFlowSpans};
  return ReshapeDims(Emit(c.builder(), resize, {x, {}, {}, Where(plain, size, -1)}),
                     {DimOf(x, 0), size, DimOf(x, 3)});
}

// Reads images [batch, height, width, channels] at real coordinates, which broadcast to three axes.
struct Sampler {
  Expr At(Expr y, Expr x) const {
    const Expr height = DimOf(images, 1);
    const Expr width = DimOf(images, 2);
    const Expr inside = And(IsBelow(y, AsF32(height)), IsBelow(x, AsF32(width)));
    const Expr place = Where(inside, AsI64(y) * width + AsI64(x), 0);
    const Expr pixels = ReshapeDims(images, {CountOf(images, 0, 3), DimOf(images, 3)});
    const Expr picked = Gather(pixels, StrictIndices(batches * (height * width) + place));
    return Select(Unsqueeze(inside, {-1}), picked, outside);
  }

  Expr Nearest(Expr y, Expr x) const { return At(RoundAway(y), RoundAway(x)); }

  Expr Bilinear(Expr y, Expr x) const {
    const auto blend = [](Expr at, const auto& read) {
      const Expr low = AsF32(read(RoundDown(at)));
      return low + (AsF32(read(RoundUp(at))) - low) * Unsqueeze(at - RoundDown(at), {-1});
    };
    return blend(y,
                 [&](Expr row) { return blend(x, [&](Expr column) { return At(row, column); }); });
  }

  Expr images;
  Expr batches;  // Which image each coordinate is in.
  Expr outside;  // What lies beyond the edges.
};

Expr ImportCropAndResize(const NodeCall& c) {
  const op::CropAndResize crop = {c.Choice("method", "bilinear nearest") == "nearest",
                                  c.Real("extrapolation_value", 0)};
  return Emit(c.builder(), crop, {AsF32(c[0]), c[1], AsI64(c[2]), IndexVector(c[3])});
}

// Brings a coordinate back into an axis of that length.
Expr Refilled(std::string_view mode, Expr at, Expr length) {
  if (mode == "CONSTANT") return at;
  const Expr last = length - 1;
  const Expr size = AbsOf(at);
  Expr before = at;
  Expr after = at;
  if (mode == "REFLECT") {
    const Expr period = length * 2;
    const Expr rest = size - period * RoundDown(size / period);
    before = Select(Less(length, rest), period - rest, rest - 1);
    after = Select(Less(rest, length), rest, period - rest - 1);
  } else if (mode == "WRAP") {
    const Expr turns = RoundDown(size / Max(last, 1));
    before = at + length * (turns + 1);
    after = at - length * turns;
  }
  return Max(Min(Select(Less(at, 0), before, Select(Less(last, at), after, at)), last), 0);
}

Expr ImportProjectiveTransform(const NodeCall& c) {
  const Expr images = c[0];
  const Expr size = IndexVector(c[2]);
  const Expr rows = Unsqueeze(AsF32(Iota(FoldKnownInts(Slice(size, 0, 0, 1)))), {1});
  const Expr columns = AsF32(Iota(FoldKnownInts(Slice(size, 0, 1, 2))));
  const auto factor = [&](int64_t i) { return Unsqueeze(Slice(c[1], 1, i, i + 1), {2}); };
  const auto linear = [&](int64_t i) { return factor(i) * columns + factor(i + 1) * rows; };
  const Expr depth = linear(6) + 1;
  const std::string_view mode = c.Choice("fill_mode", "CONSTANT REFLECT WRAP NEAREST");
  const Expr x = Refilled(mode, (linear(0) + factor(2)) / depth, AsF32(DimOf(images, 2)));
  const Expr y = Refilled(mode, (linear(3) + factor(5)) / depth, AsF32(DimOf(images, 1)));
  const Sampler sampler = {
      images, Unsqueeze(Iota(DimOf(images, 0)), {1, 2}),
      c.op().ends_with("V3") ? Cast(c[3], images.type()) : ScalarLike(images, 0)};
  const bool nearest = c.Choice("interpolation", "BILINEAR NEAREST") == "NEAREST";
  return Select(Unsqueeze(Equal(depth, 0), {-1}), sampler.outside,
                nearest ? sampler.Nearest(y, x) : Cast(sampler.Bilinear(y, x), images.type()));
}

constexpr OpRule kImageRules[] = {
    {"CropAndResize", ImportCropAndResize},
    {"ImageProjectiveTransformV2 ImageProjectiveTransformV3", ImportProjectiveTransform},
    {"ResizeArea",
     [](const NodeCall& c) {
       return ResizeImage(c[0], c[1], op::Interpolation::kArea, c.Flag("align_corners"), false);
     }},
    {"ResizeBicubic", ImportResize<op::Interpolation::kCubic>},
    {"ResizeBilinear", ImportResize<op::Interpolation::kLinear>},
    {"ResizeNearestNeighbor", ImportResize<op::Interpolation::kNearest>},
    {"ScaleAndTranslate", ImportScaleAndTranslate},
};

}  // namespace

std::span<const OpRule> ImageRules() { return kImageRules; }

}  // namespace infer::tf
