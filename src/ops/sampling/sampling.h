#ifndef INFER_SRC_OPS_SAMPLING_SAMPLING_H_
#define INFER_SRC_OPS_SAMPLING_SAMPLING_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"
#include "ops/sampling/resize.h"

namespace infer::op {

// (x, boxes, batch_indices). x is [batch, height, width, channels], the boxes [n, 4] as x1, y1, x2,
// y2, and the result [n, out_height, out_width, channels].
struct RoiAlign {
  static constexpr std::string_view kName = "RoiAlign";
  static constexpr Arity kArity = {3};

  int64_t out_height = 1;
  int64_t out_width = 1;
  int64_t sampling_ratio = 0;
  float spatial_scale = 1;
  bool max = false;
  bool half_pixel = true;
  INFER_FIELDS(out_height, out_width, sampling_ratio, spatial_scale, max, half_pixel)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, boxes, i64 batch_indices, size), as TensorFlow's. x is f32 [batch, height, width, channels],
// the boxes f32 [n, 4] as y1, x1, y2, x2 from 0 to 1, and the result [n, size..., channels]. The
// first and last samples lie on a box's edges.
struct CropAndResize {
  static constexpr std::string_view kName = "CropAndResize";
  static constexpr Arity kArity = {4};
  static constexpr uint32_t kShapeOperands = 0b1000;

  bool nearest = false;
  float outside = 0;
  INFER_FIELDS(nearest, outside)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

enum class GridPadding : uint8_t { kZeros, kBorder, kReflection };

// (x, grid). x is [batch, spatial..., channels], the grid [batch, out..., axes] with the innermost
// axis's coordinate first, and the result [batch, out..., channels].
struct GridSample {
  static constexpr std::string_view kName = "GridSample";
  static constexpr Arity kArity = {2};

  Interpolation interpolation = Interpolation::kLinear;
  GridPadding padding = GridPadding::kZeros;
  bool align_corners = false;
  INFER_FIELDS(interpolation, padding, align_corners)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_SAMPLING_SAMPLING_H_
