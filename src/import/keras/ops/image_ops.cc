// Inline ops that resize images and move their pixels.

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/resizing.h"
#include "import/keras/ops/windows.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"

namespace infer::keras {
namespace {

template <Expr (*kOp)(const OpCall&, Expr)>
Expr ImageOp(const OpCall& c) {
  const bool channels_first = c.keras3() && c.layer().channels_first();
  return OnImages(c.x(), channels_first, [&](Expr batch) { return kOp(c, batch); });
}

Expr ResizeOp(const OpCall& c, Expr x) {
  Expr size = c.Indices("size");
  if (c.keras3()) return ResizedWithOptions(c.layer(), x, size);
  if (c.Flag("preserve_aspect_ratio")) {
    const Expr own = Cast(ImageSize(x), ElementType::kF32);
    const Expr scale = Reduce(op::ReduceKind::kMin, Cast(size, ElementType::kF32) / own, {0}, true);
    size = Cast(Unary(op::UnaryKind::kRound, scale * own), ElementType::kI64);
  }
  return Resampled(x, size, c.Text("method", "bilinear"), c.Flag("antialias"));
}

template <op::Interpolation kKind>
Expr OldResizeOp(const OpCall& c, Expr x) {
  return ResizeImage(x, c.Indices("size"), kKind, c.Flag("align_corners"),
                     c.Flag("half_pixel_centers"));
}

// Keras 3 takes any two of the margins and the result's size, for each axis.
Expr ReframeOp(const OpCall& c, Expr x) {
  const bool crops = c.name() == "CropImages";
  const Parameter names[2][3] = {
      {"top_padding top_cropping", "bottom_padding bottom_cropping", "target_height"},
      {"left_padding left_cropping", "right_padding right_cropping", "target_width"}};
  for (int axis = 1; axis <= 2; ++axis) {
    const auto& [before, after, target] = names[axis - 1];
    const auto margin = [&](Parameter side) { return c.Indices(side) * (crops ? -1 : 1); };
    const Expr growth =
        c.Has(target) ? c.Indices(target) - DimOf(x, axis) : margin(before) + margin(after);
    const Expr first = c.Has(before) ? margin(before) : growth - margin(after);
    x = PadAxis(x, axis, first, growth - first);
  }
  return x;
}

Expr BoundingBoxOp(const OpCall& c, Expr x) {
  const Expr offset = Concat({c.Indices("offset_height"), c.Indices("offset_width")}, 0);
  const Expr size = Concat({c.Indices("target_height"), c.Indices("target_width")}, 0);
  if (c.name() == "image.crop_to_bounding_box") return CropImages(x, offset, size);
  return Pad(x, Stack({offset, size - offset - ImageSize(x)}, 1), op::PadMode::kConstant, {}, 1);
}

Expr PatchesOp(const OpCall& c) {
  const LayerCall& layer = c.layer();
  const int spatial = c.Integers("size").size() == 3 ? 3 : 2;
  op::Window window = SlidingWindow(layer, SpatialOption(layer, "size", spatial),
                                    SpatialOption(layer, "dilation_rate", spatial));
  if (window.strides.empty()) window.strides = window.size;
  const bool single = RankOf(c.x()) == spatial + 1;
  const Expr batch = single ? Unsqueeze(c.x(), {0}) : c.x();
  const Expr patches = Patches(ToChannelsLast(batch, spatial, layer.channels_first()), window);
  const Expr shape = Concat({DimsOf(patches, 0, spatial + 1), CountOf(patches, spatial + 1)}, 0);
  const Expr y = FromChannelsLast(ReshapeKnowing(patches, shape), spatial, layer.channels_first());
  return single ? Squeeze(y, {0}) : y;
}

Expr TensorFlowPatchesOp(const OpCall& c, Expr x) {
  const auto spatial = [&](Parameter parameter) {
    const Ints values = c.Integers(parameter);
    return values.size() == 4 ? Ints{values[1], values[2]} : Ints();
  };
  const bool same = c.Text("padding") == "SAME";
  const Expr patches =
      Patches(x, {.size = spatial("sizes ksizes"),
                  .strides = spatial("strides"),
                  .dilations = spatial("rates"),
                  .padding = same ? op::Padding::kSameUpper : op::Padding::kExplicit});
  return ReshapeKnowing(patches, Concat({DimsOf(patches, 0, 3), CountOf(patches, 3)}, 0));
}

Expr UnfoldOp(const OpCall& c) {
  const auto option = [&](std::string_view name) { return SpatialOption(c.layer(), name, 2); };
  Expr x = ToChannelsLast(c.x(), 2, true);
  int64_t axis = 1;
  for (const int64_t margin : option("padding")) x = PadAxis(x, axis++, margin, margin);
  const op::Window window = {
      .size = option("kernel_size"), .strides = option("stride"), .dilations = option("dilation")};
  const Expr columns = Transpose(Patches(x, window), {0, 5, 3, 4, 1, 2});
  return ReshapeTo(columns, {DimOf(x, 0), CountOf(columns, 1, 4), CountOf(columns, 4)});
}

Expr CentralCropOp(const OpCall& c, Expr x) {
  const Expr own = Cast(ImageSize(x), ElementType::kF64);
  const Expr margin = Cast((own - own * c.Number("central_fraction", 1)) / 2, ElementType::kI64);
  return CropImages(x, margin, ImageSize(x) - margin * 2);
}

Expr CropOrPadOp(const OpCall& c, Expr x) {
  const Expr growth =
      Concat({c.Indices("target_height"), c.Indices("target_width")}, 0) - ImageSize(x);
  return Pad(x, Stack({growth / 2, growth - growth / 2}, 1), op::PadMode::kConstant, {}, 1);
}

Expr ResizeWithPadOp(const OpCall& c, Expr x) {
  const Expr size = Concat({c.Indices("target_height"), c.Indices("target_width")}, 0);
  const Expr own = Cast(ImageSize(x), ElementType::kF32);
  const Expr room = Cast(size, ElementType::kF32);
  const Expr exact = own / Reduce(op::ReduceKind::kMax, own / room, {0}, true);
  const Expr inner = Cast(exact, ElementType::kI64);
  const Expr before = Cast((room - exact) / 2, ElementType::kI64);
  return Pad(Resampled(x, inner, c.Text("method", "bilinear"), c.Flag("antialias")),
             Stack({before, size - inner - before}, 1), op::PadMode::kConstant, {}, 1);
}

constexpr OpRule kImageOps[] = {
    {"CropImages PadImages", ImageOp<ReframeOp>},
    {"ExtractPatches", PatchesOp},
    {"Resize image.resize", ImageOp<ResizeOp>},
    {"Unfold", UnfoldOp},
    {"image.crop_to_bounding_box image.pad_to_bounding_box", ImageOp<BoundingBoxOp>},
    {"image.extract_patches", ImageOp<TensorFlowPatchesOp>},
    {"image.flip_left_right", [](const OpCall& c) { return Reverse(c.x(), -2); }},
    {"image.flip_up_down", [](const OpCall& c) { return Reverse(c.x(), -3); }},
    {"image.resize_bicubic", ImageOp<OldResizeOp<op::Interpolation::kCubic>>},
    {"image.resize_bilinear", ImageOp<OldResizeOp<op::Interpolation::kLinear>>},
    {"image.resize_nearest_neighbor", ImageOp<OldResizeOp<op::Interpolation::kNearest>>},
    {"image.transpose", [](const OpCall& c) { return MoveAxes(c.x(), {-2}, {-3}); }},
    {"image.central_crop", ImageOp<CentralCropOp>},
    {"image.resize_with_crop_or_pad", ImageOp<CropOrPadOp>},
    {"image.resize_with_pad", ImageOp<ResizeWithPadOp>},
};

}  // namespace

std::span<const OpRule> ImageOps() { return kImageOps; }

}  // namespace infer::keras
