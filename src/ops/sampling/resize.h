#ifndef INFER_SRC_OPS_SAMPLING_RESIZE_H_
#define INFER_SRC_OPS_SAMPLING_RESIZE_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

enum class Interpolation : uint8_t {
  kNearest,
  kLinear,
  kCubic,
  // The rest are TensorFlow's, and only Resize has them.
  kLanczos3,
  kLanczos5,
  kGaussian,  // With a deviation of 0.5, cut off at 1.5.
  kMitchell,  // Mitchell and Netravali's cubic with B = C = 1/3.
  kBox,
  kArea,  // The mean of the input from this output's coordinate to the next one's.
};

// Where an output's centre lies in the input: ONNX's coordinate_transformation_mode.
enum class Coordinates : uint8_t {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kTfHalfPixelForNearest,  // (i + 0.5) / scale
  kTfCropAndResize,
};

// Frameworks find coordinates in f32, so the order of their steps decides the pixel wherever the
// exact coordinate is whole or a half.
enum class Arithmetic : uint8_t {
  kOnnxRuntime,  // Divides by out / in.
  // Multiplies by in / out. Cubic weights, unless they antialias, are those of the nearest 1024th.
  kTensorFlow,
  kTensorFlowSpans,  // ScaleAndTranslate: multiplies by 1 / (out / in).
};

enum class NearestRounding : uint8_t { kHalfDown, kHalfUp, kFloor, kCeil };
enum class AspectPolicy : uint8_t { kStretch, kNotLarger, kNotSmaller };

// One axis of a Resize.
struct ResizeAxis {
  int axis = 0;
  int64_t in = 0;
  int64_t out = 0;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;
  INFER_FIELDS(axis, in, out, scale, roi_start, roi_end)
};
using ResizeAxes = absl::InlinedVector<ResizeAxis, kInlineRank>;

// (x, roi?, scales?, sizes?), as ONNX's Resize, with exactly one of scales and sizes. It knows no
// layout: the operands describe `axes`, or every axis if that is empty.
struct Resize {
  static constexpr std::string_view kName = "Resize";
  static constexpr Arity kArity = {1, 4};
  static constexpr uint32_t kShapeOperands = 0b1110;

  Ints axes;
  Interpolation interpolation = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  NearestRounding rounding = NearestRounding::kHalfDown;
  AspectPolicy aspect = AspectPolicy::kStretch;
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_a = -0.75F;
  float extrapolation_value = 0;
  Arithmetic arithmetic = Arithmetic::kOnnxRuntime;
  INFER_FIELDS(axes, interpolation, coordinates, rounding, aspect, antialias, exclude_outside,
               cubic_a, extrapolation_value, arithmetic)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  // The axes that the operands describe, for a ranked x and constant scales or sizes.
  absl::StatusOr<ResizeAxes> Resolve(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_SAMPLING_RESIZE_H_
