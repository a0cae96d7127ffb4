#include "kernels/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/errors.h"
#include "kernels/range_kernel.h"

namespace infer {

double CubicWeight(double distance, double a) {
  const double x = std::abs(distance);
  if (x >= 2 || x == 1) return 0;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

absl::StatusOr<std::vector<ResizeTaps>> ResizeTaps::Of(const op::Resize& op, Facts in) {
  INFER_ASSIGN_OR_RETURN(std::vector<op::ResizeAxis> axes, op.Resolve(in));
  std::ranges::sort(axes, {}, [](const op::ResizeAxis& axis) {
    return axis.scale() < 1 ? std::pair(0, axis.axis) : std::pair(1, -axis.axis);
  });
  std::vector<ResizeTaps> result;
  for (const op::ResizeAxis& axis : axes) {
    if (axis.scale() != 1 || axis.roi_start != 0 || axis.roi_end != 1) result.push_back({op, axis});
  }
  return result;
}

ResizeTaps::ResizeTaps(op::Resize op, const op::ResizeAxis& axis)
    : op_(std::move(op)),
      axis_(axis),
      stretch_(op_.antialias ? std::max(1 / axis.scale(), 1.0) : 1),
      radius_(op_.interpolation == op::Interpolation::kCubic ? 2 * stretch_ : stretch_),
      count_(op_.interpolation == op::Interpolation::kNearest
                 ? 1
                 : static_cast<int64_t>(std::ceil(2 * radius_))) {}

Region<ResizeTaps::Tap> ResizeTaps::AddTable(RangeKernel& kernel) const {
  const Region<Tap> table = kernel.AddWorkspace<Tap>(axis_.out * count_);
  kernel.AddPhase(axis_.out, CostOf(64, count_),
                  [table, *this](const Call& call, int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i)
                      Fill(i, table.In(call.workspace) + i * count_);
                  });
  return table;
}

double ResizeTaps::Centre(int64_t output) const {
  using enum op::Coordinates;
  const auto x = static_cast<double>(output);
  const auto in = static_cast<double>(axis_.in);
  const auto out = static_cast<double>(axis_.out);
  const auto unscaled = [&](double at) {
    return at * axis_.scale_denominator / axis_.scale_numerator;
  };
  switch (op_.coordinates) {
    case kHalfPixel:
      break;
    case kHalfPixelSymmetric:
      return (in - unscaled(out)) / 2 + unscaled(x + 0.5) - 0.5;
    case kPytorchHalfPixel:
      if (axis_.out == 1) return 0;
      break;
    case kAlignCorners:
      // The whole length, as ONNX's text, PyTorch and ONNX Runtime have it. ONNX's Python
      // reference takes scale * in, which differs where that is a fraction.
      return axis_.out == 1 ? 0 : x * (in - 1) / (out - 1);
    case kAsymmetric:
      return unscaled(x);
    case kTfHalfPixelForNearest:
      return unscaled(x + 0.5);
    case kTfCropAndResize:
      return (in - 1) *
             std::lerp(axis_.roi_start, axis_.roi_end, axis_.out == 1 ? 0.5 : x / (out - 1));
  }
  return unscaled(x + 0.5) - 0.5;
}

double ResizeTaps::Nearest(double centre) const {
  using enum op::NearestRounding;
  if (op_.rounding == kHalfDown) return std::ceil(centre - 0.5);
  if (op_.rounding == kHalfUp) return std::floor(centre + 0.5);
  return op_.rounding == kFloor ? std::floor(centre) : std::ceil(centre);
}

void ResizeTaps::Fill(int64_t output, Tap* taps) const {
  const double centre = Centre(output);
  const auto last = static_cast<double>(axis_.in - 1);
  const auto inside = [&](double at) { return at >= 0 && at <= last; };
  const auto clamped = [&](double at) { return static_cast<int64_t>(std::clamp(at, 0.0, last)); };
  if (op_.coordinates == op::Coordinates::kTfCropAndResize && !inside(centre)) {
    std::fill_n(taps, count_, Tap{kOutside, 0});
    return;
  }
  if (op_.interpolation == op::Interpolation::kNearest) {
    *taps = {clamped(Nearest(centre)), 1};
    return;
  }
  double at = std::floor(centre - radius_);
  double sum = 0;
  for (Tap& tap : std::span(taps, count_)) {
    const double distance = (++at - centre) / stretch_;
    const double weight = op_.interpolation == op::Interpolation::kCubic
                              ? CubicWeight(distance, op_.cubic_a)
                              : std::max(1 - std::abs(distance), 0.0);
    tap = {clamped(at), op_.exclude_outside && !inside(at) ? 0 : weight};
    sum += tap.weight;
  }
  for (Tap& tap : std::span(taps, count_)) tap.weight /= sum == 0 ? 1 : sum;
}

}  // namespace infer
