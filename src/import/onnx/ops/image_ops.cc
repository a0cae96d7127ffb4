// Ops that resample images.

#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/media/decoding.h"
#include "ops/sampling/resize.h"
#include "ops/sampling/sampling.h"
#include "ops/text/string_map.h"

namespace infer::onnx {
namespace {

// Upsample, and Resize before opset 11.
Expr ImportUpsample(Site& site) {
  const std::vector<float> listed =
      site.opset() < 9 ? site.FloatList("scales") : std::vector<float>();
  Builder& builder = site.builder();
  const Expr scales = site.opset() < 9
                          ? Expr(builder, builder.Constant(Tensor::Copy(listed, {listed.size()})))
                          : site.In(1);
  const bool nearest = site.Choice("mode", {"nearest", "linear", "bilinear"}) == 0;
  op::Resize resize = {
      .interpolation = nearest ? op::Interpolation::kNearest : op::Interpolation::kLinear,
      .coordinates = op::Coordinates::kAsymmetric,
      .rounding = op::NearestRounding::kFloor};
  const Tensor least = Reduce(op::ReduceKind::kMin, scales, {0}, false).fact().value;
  if (!nearest || site.opset() < 10 || (least && RealAt(least, 0) >= 1)) {
    return site.Emit(resize, {site.In(0), {}, scales});
  }
  // An axis that shrinks rounds up.
  const Expr grown = site.Emit(resize, {site.In(0), {}, Max(scales, 1)});
  resize.rounding = op::NearestRounding::kCeil;
  return site.Emit(resize, {grown, {}, Min(scales, 1)});
}

Expr ImportResize(Site& site) {
  if (site.opset() < 11) return ImportUpsample(site);
  op::Resize resize = {
      .axes = site.IntList("axes"),
      .interpolation = site.Choice<op::Interpolation>("mode", {"nearest", "linear", "cubic"}),
      .coordinates = site.Choice<op::Coordinates>(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      .rounding = site.Choice<op::NearestRounding>(
          "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      .aspect = site.Choice<op::AspectPolicy>("keep_aspect_ratio_policy",
                                              {"stretch", "not_larger", "not_smaller"}),
      .antialias = site.Flag("antialias"),
      .exclude_outside = site.Flag("exclude_outside"),
      .cubic_a = site.Float("cubic_coeff_a", -0.75F),
      .extrapolation_value = site.Float("extrapolation_value", 0)};
  // Opset 11 leaves an operand out by making it empty.
  const auto given = [&](int index) {
    return site.Optional(index).fact().dim(0) == 0 ? Expr() : site.Optional(index);
  };
  // For these, ONNX Runtime can be a pixel off the framework that wrote the file.
  if (given(3) && resize.interpolation == op::Interpolation::kNearest &&
      resize.coordinates == op::Coordinates::kAsymmetric &&
      resize.rounding == op::NearestRounding::kFloor &&
      IsOneOf(site.scope().load().model.producer, "pytorch tf2onnx")) {
    resize.arithmetic = op::Arithmetic::kTensorFlow;
  }
  const Expr region = given(1);
  const bool crops = resize.coordinates == op::Coordinates::kTfCropAndResize;
  return site.Emit(resize, {site.In(0), crops ? region : Expr(), given(2), given(3)});
}

Expr ImportRoiAlign(Site& site) {
  // Before opset 10 a model has no RoiAlign, and so gives a function's no other meaning.
  const bool is_old =
      site.scope().load().model.opset < 10 ? site.opset() < 16 : site.HasMeaningBefore(16);
  const op::RoiAlign align = {site.Int("output_height", 1),
                              site.Int("output_width", 1),
                              site.Int("sampling_ratio", 0),
                              site.Float("spatial_scale", 1),
                              site.Choice("mode", {"avg", "max"}) == 1,
                              site.Choice<bool>("coordinate_transformation_mode",
                                                {"output_half_pixel", "half_pixel"}, !is_old)};
  return ChannelsFirst(site.Emit(align, {ChannelsLast(site.In(0), 4), site.In(1), site.In(2)}), 4);
}

Expr ImportGridSample(Site& site) {
  const Expr x = site.In(0);
  const int rank = RankOf(x.fact().ranked ? x : site.In(1));
  const int mode = site.Choice("mode", {"nearest", "linear", "cubic", "bilinear", "bicubic"}, 1);
  const op::GridSample sample = {
      static_cast<op::Interpolation>(mode > 2 ? mode - 2 : mode),
      site.Choice<op::GridPadding>("padding_mode", {"zeros", "border", "reflection"}),
      site.Flag("align_corners")};
  return ChannelsFirst(site.Emit(sample, {ChannelsLast(x, rank), site.In(1)}), rank);
}

Expr ImportAffineGrid(Site& site) {
  const Expr theta = Widen(site.In(0));
  const Expr size = site.In(1);
  const int64_t axes = size.fact().dim(0) > 0 ? size.fact().dim(0) - 2 : site.KnownDim(theta, 1);
  if (axes != 2 && axes != 3) return site.Fail(Invalid("a grid has 2 or 3 axes, not ", axes));
  // Each column of theta, as [batch, 1..., axes], takes one coordinate; the innermost comes first.
  const Ints spatial = axes == 2 ? Ints{1, 2} : Ints{1, 2, 3};
  Expr grid = Unsqueeze(Pick(theta, 2, axes), spatial);
  for (int64_t column = 0; column < axes; ++column) {
    const int64_t axis = axes - column;
    const Expr count = Slice(size, 0, axis + 1, axis + 2);
    const Expr index = Cast(Iota(count), theta.type());
    const Expr length = Cast(count, theta.type());
    // A single point lies in the middle, as in PyTorch.
    const Expr position =
        (index * 2 + 1 - length) / (site.Flag("align_corners") ? Max(length - 1, 1) : length);
    grid = grid + Unsqueeze(Pick(theta, 2, column), spatial) * AlongAxis(position, grid, axis);
  }
  return Cast(grid, site.In(0).type());
}

Expr ImportImageDecoder(Site& site) {
  enum class Pixels : uint8_t { kRgb, kBgr, kGrey };
  Builder& b = site.builder();
  const Expr bytes = site.In(0);
  if (bytes.type() != ElementType::kU8)
    return site.Fail(Invalid("the file must be u8, not ", bytes.type()));
  const auto pixels = site.Choice<Pixels>("pixel_format", {"RGB", "BGR", "Grayscale"});
  const op::ImageOptions options = {.channels = 3,
                                    .max_pixels = b.budget().limits().max_image_pixels,
                                    .fast_transform = false,
                                    .bmp_colors = true};
  const Expr file = site.Emit(op::JoinRuns{}, {bytes, JoinDims(b, {0, DimOf(bytes, 0)})});
  const Expr rgb =
      site.Emit(op::DecodeImage{options}, {file, site.Emit(op::ImageShape{options}, {file})});
  if (pixels != Pixels::kGrey) return pixels == Pixels::kRgb ? rgb : Reverse(rgb, 2);
  // The luma of ITU-R 601, in 16-bit fixed point.
  const Expr terms =
      Cast(rgb, ElementType::kI32) * Cast(IntsConstant(b, {19595, 38470, 7471}), ElementType::kI32);
  return Cast((Reduce(op::ReduceKind::kSum, terms, {2}, true) + 0x1p15) / 0x1p16, ElementType::kU8);
}

constexpr OpEntry kImageOps[] = {
    {"AffineGrid", ImportAffineGrid},     {"GridSample", ImportGridSample},
    {"ImageDecoder", ImportImageDecoder}, {"Resize", ImportResize},
    {"RoiAlign", ImportRoiAlign},         {"Upsample", ImportUpsample},
};

}  // namespace

OpEntries ImageOps() { return kImageOps; }

}  // namespace infer::onnx
