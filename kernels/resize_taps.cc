#include "kernels/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "base/errors.h"
#include "kernels/range_kernel.h"

namespace infer {
namespace {

double LanczosWeight(double x, double lobes) {
  if (x >= lobes || x == std::floor(x)) return static_cast<double>(x == 0);
  const double angle = std::numbers::pi * x;
  return lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle);
}

float StepOf(const op::Resize& op, const op::ResizeAxis& axis) {
  if (op.arithmetic != op::Arithmetic::kTensorFlow) return 1 / axis.scale;
  const int64_t ends =
      op.coordinates == op::Coordinates::kAlignCorners && std::min(axis.in, axis.out) > 1 ? 1 : 0;
  return static_cast<float>(axis.in - ends) / static_cast<float>(axis.out - ends);
}

// Half the inputs that one output can draw on, without antialiasing.
double RadiusOf(op::Interpolation interpolation, double step) {
  using enum op::Interpolation;
  switch (interpolation) {
    case kNearest:
    case kLinear:
    case kBox:
      break;
    case kGaussian:
      return 1.5;
    case kCubic:
    case kMitchell:
      return 2;
    case kLanczos3:
      return 3;
    case kLanczos5:
      return 5;
    case kArea:
      return (step + 1) / 2;
  }
  return 1;
}

}  // namespace

double CubicWeight(double distance, double a) {
  const double x = std::abs(distance);
  if (x >= 2 || x == 1) return 0;
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

absl::StatusOr<op::ResizeAxes> ResizeTaps::ChangedAxes(const op::Resize& op, Facts in) {
  INFER_ASSIGN_OR_RETURN(op::ResizeAxes axes, op.Resolve(in));
  const bool blurs = op.interpolation == op::Interpolation::kGaussian ||
                     op.interpolation == op::Interpolation::kMitchell;
  const auto keeps_size = [&](const op::ResizeAxis& axis) {
    return !blurs && axis.in == axis.out && axis.roi_start == 0 && axis.roi_end == 1;
  };
  op::ResizeAxes result;
  // Scales too near 1 to change any size do nothing, in ONNX Runtime and in PyTorch.
  if (std::ranges::all_of(axes, keeps_size)) return result;
  std::ranges::sort(axes, {}, [](const op::ResizeAxis& axis) {
    return axis.scale < 1 ? std::pair(0, axis.axis) : std::pair(1, -axis.axis);
  });
  for (const op::ResizeAxis& axis : axes) {
    if (axis.scale != 1 || !keeps_size(axis)) result.push_back(axis);
  }
  return result;
}

absl::StatusOr<ResizeTaps::List> ResizeTaps::Of(const op::Resize& op, Facts in) {
  INFER_ASSIGN_OR_RETURN(const op::ResizeAxes axes, ChangedAxes(op, in));
  List result;
  for (const op::ResizeAxis& axis : axes) result.emplace_back(op, axis);
  return result;
}

ResizeTaps::ResizeTaps(op::Resize op, const op::ResizeAxis& axis)
    : op_(std::move(op)),
      axis_(axis),
      step_(StepOf(op_, axis)),
      stretch_(op_.antialias && op_.interpolation != op::Interpolation::kArea
                   ? std::max(1 / axis.scale, 1.0F)
                   : 1),
      radius_(RadiusOf(op_.interpolation, step_) * stretch_),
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

float ResizeTaps::Unscaled(float at) const {
  return op_.arithmetic == op::Arithmetic::kOnnxRuntime ? at / axis_.scale : at * step_;
}

float ResizeTaps::Centre(int64_t output) const {
  using enum op::Coordinates;
  const auto x = static_cast<float>(output);
  const auto in = static_cast<float>(axis_.in);
  const auto out = static_cast<float>(axis_.out);
  switch (op_.coordinates) {
    case kHalfPixel:
      break;
    case kHalfPixelSymmetric: {
      const float margin = in / 2 * (1 - out / (axis_.scale * in));
      return static_cast<float>(margin + (x + 0.5) / axis_.scale - 0.5);
    }
    case kPytorchHalfPixel:
      if (axis_.out == 1) return 0;
      break;
    case kAlignCorners:
      if (op_.arithmetic != op::Arithmetic::kOnnxRuntime) return Unscaled(x);
      // The whole length, as ONNX's text, PyTorch and ONNX Runtime have it. ONNX's Python
      // reference takes scale * in, which differs where that is a fraction.
      return axis_.out == 1 ? 0 : x * (in - 1) / (out - 1);
    case kAsymmetric:
      return Unscaled(x);
    case kTfHalfPixelForNearest:
      return Unscaled(x + 0.5F);
    case kTfCropAndResize:
      if (axis_.out == 1) return (axis_.roi_start + axis_.roi_end) / 2 * (in - 1);
      return axis_.roi_start * (in - 1) +
             x * (axis_.roi_end - axis_.roi_start) * (in - 1) / (out - 1);
  }
  return Unscaled(x + 0.5F) - 0.5F;
}

float ResizeTaps::Nearest(float centre) const {
  using enum op::NearestRounding;
  const float below = std::floor(centre);
  if (op_.rounding == kFloor) return below;
  if (op_.rounding == kCeil) return std::ceil(centre);
  // ONNX Runtime takes what is this near a half for one.
  const float margin = op_.arithmetic == op::Arithmetic::kOnnxRuntime ? 1e-6F : 0;
  const float past_half = centre - below - 0.5F;
  const bool up = std::abs(past_half) <= margin ? op_.rounding == kHalfUp : past_half > 0;
  return up ? below + 1 : below;
}

double ResizeTaps::Weight(double distance) const {
  using enum op::Interpolation;
  const double x = std::abs(distance);
  switch (op_.interpolation) {
    case kNearest:
    case kLinear:
      break;
    case kCubic:
      return CubicWeight(x, op_.cubic_a);
    case kLanczos3:
      return LanczosWeight(x, 3);
    case kLanczos5:
      return LanczosWeight(x, 5);
    case kGaussian:
      return x < 1.5 ? std::exp(-2 * x * x) : 0;
    case kMitchell:
      if (x >= 2) return 0;
      return (x < 1 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32) / 18;
    case kBox:
      return x == 0.5 ? 0.5 : static_cast<double>(x < 0.5);
    case kArea:
      return std::max(std::min<double>(distance + 1, step_) - std::max(distance, 0.0), 0.0);
  }
  return std::max(1 - x, 0.0);
}

void ResizeTaps::Fill(int64_t output, Tap* taps) const {
  double centre = Centre(output);
  const auto last = static_cast<double>(axis_.in - 1);
  const auto inside = [&](double at) { return at >= 0 && at <= last; };
  const auto clamped = [&](double at) { return static_cast<int64_t>(std::clamp(at, 0.0, last)); };
  if (op_.coordinates == op::Coordinates::kTfCropAndResize && !inside(centre)) {
    std::fill_n(taps, count_, Tap{kOutside, 0});
    return;
  }
  if (op_.interpolation == op::Interpolation::kNearest) {
    *taps = {clamped(Nearest(static_cast<float>(centre))), 1};
    return;
  }
  if (op_.interpolation == op::Interpolation::kCubic && !op_.antialias &&
      op_.arithmetic == op::Arithmetic::kTensorFlow) {
    centre = std::nearbyint(centre * 1024) / 1024;
  }
  double at = std::floor(centre - (op_.interpolation == op::Interpolation::kArea ? 1 : radius_));
  double sum = 0;
  for (Tap& tap : std::span(taps, count_)) {
    const double weight = Weight((++at - centre) / stretch_);
    tap = {clamped(at), op_.exclude_outside && !inside(at) ? 0 : weight};
    sum += tap.weight;
  }
  for (Tap& tap : std::span(taps, count_)) tap.weight /= sum == 0 ? 1 : sum;
}

}  // namespace infer
