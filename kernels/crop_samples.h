#ifndef INFER_KERNELS_CROP_SAMPLES_H_
#define INFER_KERNELS_CROP_SAMPLES_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>

#include "kernels/kernel.h"
#include "ops/sampling/sampling.h"

namespace infer {

// Where a CropAndResize reads. Coordinates are found in f32 by TensorFlow's own steps, since their
// rounding decides which pixels those are.
class CropSamples {
 public:
  // Between two rows, or two columns.
  struct Sample {
    int64_t low;
    int64_t high;
    float fraction;
  };

  CropSamples(const op::CropAndResize& op, const KernelRequest& request);

  // Of the image that a box is cut from, in elements.
  absl::StatusOr<int64_t> OffsetOf(const Call& call, int64_t box) const;
  // Nothing where that lies outside the image. Axis 0 counts rows.
  std::optional<Sample> At(const Call& call, int64_t box, int axis, int64_t index) const;

  const Shape& images() const { return images_; }
  const Shape& crops() const { return crops_; }

 private:
  bool nearest_;
  Shape images_;
  Shape crops_;
};

}  // namespace infer

#endif  // INFER_KERNELS_CROP_SAMPLES_H_
