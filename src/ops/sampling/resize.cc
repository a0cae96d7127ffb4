#include "ops/sampling/resize.h"

#include <algorithm>
#include <cmath>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

float FloatAt(const Fact& list, int64_t index) {
  return static_cast<float>(RealAt(list.value, index));
}

absl::Status SetOut(ResizeAxis& axis, double size) {
  if (!(size <= static_cast<double>(kMaxElements)))
    return Invalid("cannot resize ", axis.in, " elements to ", size);
  axis.out = static_cast<int64_t>(size);
  return absl::OkStatus();
}

absl::Status ApplyScale(ResizeAxis& axis, float scale) {
  if (!(scale > 0) || std::isinf(scale))
    return Invalid("a scale must be positive and finite, not ", scale);
  axis.scale = scale;
  axis.out = axis.in;
  if (axis.in == kUnknownDim || scale == 1) return absl::OkStatus();
  // Rounded to f32 as exporters do, so that 10 * 0.7F is 7.
  return SetOut(axis, static_cast<float>(static_cast<double>(axis.in) * scale));
}

absl::Status ApplySize(ResizeAxis& axis, int64_t size) {
  if (size < 0) return Invalid("a size must not be negative, but is ", size);
  axis.out = size;
  axis.scale = static_cast<float>(size) / static_cast<float>(std::max<int64_t>(axis.in, 1));
  return absl::OkStatus();
}

absl::Status KeepAspect(AspectPolicy aspect, ResizeAxes& axes) {
  const bool known = std::ranges::count(axes, kUnknownDim, &ResizeAxis::in) == 0;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizeAxis::scale);
  const ResizeAxis& chosen = aspect == AspectPolicy::kNotLarger ? least : most;
  for (ResizeAxis& axis : axes) {
    axis.scale = chosen.scale;
    axis.out = kUnknownDim;
    if (known)
      INFER_RETURN_IF_ERROR(SetOut(axis, std::round(axis.scale * static_cast<float>(axis.in))));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ResizeAxes> Resize::Resolve(Facts in) const {
  const int rank = in[0].rank();
  INFER_ASSIGN_OR_RETURN(const Ints listed,
                         CheckedAxes(axes.empty() ? IdentityPermutation(rank) : axes, rank));
  ResizeAxes result(listed.size());
  for (int i = 0; i < listed.rank(); ++i) {
    ResizeAxis& axis = result[i];
    axis.axis = static_cast<int>(listed[i]);
    axis.in = in[0].shape[axis.axis];
    INFER_RETURN_IF_ERROR(in.has(2) ? ApplyScale(axis, FloatAt(in[2], i))
                                    : ApplySize(axis, IntegerAt(in[3].value, i)));
    if (coordinates == Coordinates::kTfCropAndResize && in.has(1) && in[1].value) {
      axis.roi_start = FloatAt(in[1], i);
      axis.roi_end = FloatAt(in[1], listed.rank() + i);
    }
  }
  if (in.has(3) && aspect != AspectPolicy::kStretch && !result.empty()) {
    INFER_RETURN_IF_ERROR(KeepAspect(aspect, result));
  }
  return result;
}

Inferred Resize::Infer(Facts in) const {
  Fact result = in[0].Like();
  if (in.has(2) == in.has(3)) return Invalid("Resize takes exactly one of scales and sizes");
  if (interpolation != Interpolation::kNearest) {
    INFER_RETURN_IF_ERROR(CheckNumeric(result, "the input"));
  }
  const Fact& target = in[in.has(2) ? 2 : 3];
  if (in.has(2)) INFER_RETURN_IF_ERROR(CheckFloat(target, "the scales"));
  INFER_ASSIGN_OR_RETURN(const int64_t length, in.has(2) ? ListLength(target, "the scales")
                                                         : IntListLength(target, "the sizes"));
  if (!result.ranked) {
    return One(axes.empty() && length != kUnknownDim ? Fact::OfRank(result.type, length) : result);
  }
  const int64_t count = axes.empty() ? result.rank() : axes.rank();
  if (!MayEqual(length, count))
    return Invalid("resizing ", count, " axes takes as many scales or sizes, not ", length);
  if (coordinates == Coordinates::kTfCropAndResize && in.has(1)) {
    INFER_RETURN_IF_ERROR(CheckShape(in[1], {2 * count}, "the region"));
  }
  if (!target.value) {
    if (axes.empty()) return One(Fact::OfRank(result.type, count));
    INFER_ASSIGN_OR_RETURN(const Ints listed, CheckedAxes(axes, result.rank()));
    for (const int64_t axis : listed) result.shape[axis] = kUnknownDim;
    return One(result);
  }
  INFER_ASSIGN_OR_RETURN(const ResizeAxes resized, Resolve(in));
  for (const ResizeAxis& axis : resized) {
    if (axis.in == 0 && axis.out > 0)
      return Invalid("cannot resize empty axis ", axis.axis, " to ", axis.out);
    result.shape[axis.axis] = axis.out;
  }
  return One(result);
}

OpenShapes Resize::InferOpen(Facts in) const {
  // Up to here, f32 holds every integer.
  constexpr int64_t kExact = 1 << 24;
  if (in.has(3) && aspect != AspectPolicy::kStretch) return {};
  Dims result = in[0].dims();
  const Ints listed = axes.empty() ? IdentityPermutation(result.rank()) : axes;
  for (int i = 0; i < listed.rank(); ++i) {
    Dim& dim = result.At(listed[i]);
    if (in.has(3)) {
      dim = in[3].elements()[i];
      continue;
    }
    const float scale = FloatAt(in[2], i);
    if (scale == 1) continue;
    if (!dim.is_open()) {
      dim = static_cast<int64_t>(static_cast<float>(static_cast<double>(dim.value()) * scale));
      continue;
    }
    const double sixteenths = 16 * static_cast<double>(scale);
    if (sixteenths != std::floor(sixteenths) || sixteenths > kExact) return {};
    const Dim product = dim * static_cast<int64_t>(sixteenths);
    Assume(product < kExact);
    dim = product / 16;
  }
  return {result};
}

}  // namespace infer::op
