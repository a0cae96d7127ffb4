#ifndef INFER_KERNELS_ROI_SAMPLES_H_
#define INFER_KERNELS_ROI_SAMPLES_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/sampling/sampling.h"

namespace infer {

// Where a RoiAlign samples one box along one axis.
class RoiSamples {
 public:
  // The box spans [low, high] before scaling. It is cut into `bins`, over an axis of `size` pixels.
  RoiSamples(const op::RoiAlign& op, double low, double high, int64_t bins, int64_t size)
      : size_(size), start_(low * op.spatial_scale - (op.half_pixel ? 0.5 : 0)) {
    const double length = (high - low) * op.spatial_scale;
    bin_ = (op.half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(bins);
    // Rounded as the boxes are, so that a bin that is whole in f32 gets no sample more.
    const double adaptive = std::ceil(static_cast<float>(bin_));
    count_ =
        op.sampling_ratio > 0 ? static_cast<double>(op.sampling_ratio) : std::max(adaptive, 0.0);
    most_ = static_cast<double>(MostOnImage(op, size));
  }

  // In one bin. Adaptive samples are over half a pixel apart, so few of a huge box's are.
  static int64_t MostOnImage(const op::RoiAlign& op, int64_t size) {
    return op.sampling_ratio > 0 ? op.sampling_ratio : 2 * size + 8;
  }

  bool finite() const { return std::isfinite(start_ + bin_ + count_); }
  double count() const { return count_; }  // In each bin, those off the image included.

  // Calls `body(low, high, fraction)` for each sample of a bin that is on the image. It lies that
  // fraction of the way from pixel `low` to pixel `high`.
  template <typename Body>
  void ForEach(int64_t bin, Body body) const {
    const double origin = start_ + static_cast<double>(bin) * bin_;
    const double step = bin_ / count_;
    const double first = count_ > most_ ? std::max(std::floor((-1 - origin) / step) - 1, 0.0) : 0;
    const auto samples = static_cast<int64_t>(std::clamp(count_ - first, 0.0, most_));
    for (int64_t i = 0; i < samples; ++i) {
      const double at = origin + (first + static_cast<double>(i) + 0.5) * step;
      if (at < -1 || at > static_cast<double>(size_)) continue;
      const double inside = std::clamp(at, 0.0, static_cast<double>(size_ - 1));
      const auto low = static_cast<int64_t>(inside);
      body(low, std::min(low + 1, size_ - 1), inside - static_cast<double>(low));
    }
  }

 private:
  int64_t size_;
  double start_;
  double bin_;
  double count_;
  double most_;
};

// The boxes of a RoiAlign with static shapes.
class RoiBoxes {
 public:
  struct Box {
    int64_t image;
    RoiSamples rows;
    RoiSamples columns;
  };

  RoiBoxes(const op::RoiAlign& op, Facts in)
      : op_(op), shape_(in[0].shape), box_type_(in[1].type), index_type_(in[2].type) {}

  absl::StatusOr<Box> At(const void* boxes, const void* images, int64_t index) const {
    const int64_t image = LoadInteger(index_type_, images, index);
    if (image < 0 || image >= shape_[0]) {
      return Invalid("batch index ", image, " is out of range for a batch of ", shape_[0]);
    }
    const auto corner = [&](int i) { return LoadReal(box_type_, boxes, 4 * index + i); };
    return Box{image,
               {op_, corner(1), corner(3), op_.out_height, shape_[1]},
               {op_, corner(0), corner(2), op_.out_width, shape_[2]}};
  }

 private:
  op::RoiAlign op_;
  Shape shape_;
  ElementType box_type_;
  ElementType index_type_;
};

}  // namespace infer

#endif  // INFER_KERNELS_ROI_SAMPLES_H_
