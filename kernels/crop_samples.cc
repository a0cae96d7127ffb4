#include "kernels/crop_samples.h"

#include <cmath>

#include "base/errors.h"

namespace infer {

CropSamples::CropSamples(const op::CropAndResize& op, const KernelRequest& request)
    : nearest_(op.nearest), images_(request.in[0].shape), crops_(request.out[0].shape) {}

absl::StatusOr<int64_t> CropSamples::OffsetOf(const Call& call, int64_t box) const {
  const int64_t image = call.in<int64_t>(2)[box];
  if (image >= 0 && image < images_[0]) return image * Count(images_, 1, 4);
  return Invalid("box ", box, " is in image ", image, ", but there are ", images_[0]);
}

std::optional<CropSamples::Sample> CropSamples::At(const Call& call, int64_t box, int axis,
                                                   int64_t index) const {
  const float from = call.in(1)[box * 4 + axis];
  const float to = call.in(1)[box * 4 + axis + 2];
  const int64_t last_index = images_[axis + 1] - 1;
  const auto last = static_cast<float>(last_index);
  const auto steps = static_cast<float>(crops_[axis + 1] - 1);
  const float at = steps > 0
                       ? from * last + static_cast<float>(index) * ((to - from) * last / steps)
                       : 0.5F * (from + to) * last;
  if (!(at >= 0 && at <= last)) return std::nullopt;
  const auto place = [&](float whole) { return std::min(static_cast<int64_t>(whole), last_index); };
  if (nearest_) return Sample{place(std::round(at)), place(std::round(at)), 0};
  return Sample{place(std::floor(at)), place(std::ceil(at)), at - std::floor(at)};
}

}  // namespace infer
