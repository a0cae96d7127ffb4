#include "import/keras/ops/windows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/errors.h"
#include "import/kit/images.h"

namespace infer::keras {
namespace {

// Of a window's size, stride, dilation or padding, so that products of two cannot overflow.
constexpr int64_t kLargestWindowNumber = INT32_MAX;

Expr AdaptiveAxis(op::PoolKind kind, Expr x, int64_t axis, int64_t count) {
  const auto parts = static_cast<double>(count);
  const Expr length = DimOf(x, axis);
  const Expr index = Unsqueeze(Iota(IntsConstant(x.builder(), {count})), {1});
  const Expr begin = index * length / parts;
  const Expr end = ((index + 1) * length + (parts - 1)) / parts;
  const Expr places = begin + Iota((length + (parts - 1)) / parts + 1);
  const Expr values = Gather(x, Min(places, end - 1), axis);
  if (kind == op::PoolKind::kMax) return Reduce(op::ReduceKind::kMax, values, {axis + 1}, false);
  Expr inside = Less(places, end);
  for (int64_t after = axis + 1; after < RankOf(x); ++after) inside = Unsqueeze(inside, {-1});
  return Reduce(op::ReduceKind::kSum, Where(inside, values, 0), {axis + 1}, false) /
         Reduce(op::ReduceKind::kSum, Cast(inside, x.type()), {1}, false);
}

}  // namespace

Ints SpatialOption(const LayerCall& call, std::string_view name, int spatial) {
  Ints values = call.Integers(name);
  if (values.size() == 1) values = Ints::Filled(std::max(spatial, 1), values[0]);
  const auto fits = [](int64_t value) { return value >= 0 && value <= kLargestWindowNumber; };
  if (values.empty() || (values.rank() == spatial && std::ranges::all_of(values, fits))) {
    return values;
  }
  call.Refuse(Invalid(name, " cannot be ", values));
  return {};
}

op::Window SlidingWindow(const LayerCall& call, const Ints& size, const Ints& dilations) {
  op::Window window = {
      .size = size, .strides = SpatialOption(call, "strides", size.rank()), .dilations = dilations};
  if (window.dilations.empty()) window.dilations.assign(size.size(), 1);
  const std::string padding = absl::AsciiStrToLower(std::string(call.Text("padding", "valid")));
  if (padding == "same") {
    window.padding = op::Padding::kSameUpper;
  } else if (padding == "causal" && size.size() == 1) {
    window.pads_begin = {(size[0] - 1) * window.dilations[0]};
  } else if (padding != "valid") {
    call.Refuse(Invalid("the padding cannot be '", padding, "'"));
  }
  return window;
}

op::Window KernelWindow(const LayerCall& call, Expr kernel) {
  Ints size = kernel.fact().shape;
  size.resize(std::max(size.rank() - 2, 0));
  for (int64_t& length : size) length = std::min(length, kLargestWindowNumber);
  op::Window window = SlidingWindow(call, size, SpatialOption(call, "dilation_rate", size.rank()));
  if (window.strides.empty()) window.strides.assign(size.size(), 1);
  return window;
}

Expr ConvolvedTransposed(const LayerCall& call, Expr x, Expr kernel) {
  op::Window window = KernelWindow(call, kernel);
  const Ints extra = SpatialOption(call, "output_padding", window.size.rank());
  if (window.size.empty()) return call.Refuse(Invalid("a kernel cannot be ", kernel.fact().shape));
  const bool same = window.padding == op::Padding::kSameUpper;
  Exprs size;
  for (int axis = 0; axis < window.size.rank(); ++axis) {
    const int64_t stride = window.strides[axis];
    const int64_t extent = (window.size[axis] - 1) * window.dilations[axis] + 1;
    int64_t last = same ? stride : std::max(extent, stride);
    if (!extra.empty()) last = (same ? extent % 2 : extent) + extra[axis];
    size.push_back((DimOf(x, axis + 1) - 1) * static_cast<double>(stride) +
                   static_cast<double>(last));
  }
  return ConvolveTransposed(x, kernel, std::move(window), Concat(size, 0));
}

Expr Pooled(const LayerCall& call, op::PoolKind kind, Expr x, int spatial) {
  op::Window window = SlidingWindow(call, SpatialOption(call, "pool_size", spatial), {});
  if (window.strides.empty()) window.strides = window.size;
  return Emit(call.builder(), op::Pool{kind, std::move(window)}, {x});
}

Expr AdaptivelyPooled(const LayerCall& call, op::PoolKind kind, Expr x, int spatial) {
  const Ints counts = SpatialOption(call, "output_size", spatial);
  if (counts.empty() || std::ranges::count(counts, 0) > 0) {
    return call.Refuse(Invalid("output_size cannot be ", counts));
  }
  Ints size;
  for (int axis = 0; axis < spatial; ++axis) {
    const int64_t length = x.fact().dim(axis + 1);
    if (length > 0 && length % counts[axis] == 0) size.push_back(length / counts[axis]);
  }
  if (size.rank() == spatial) {
    return Emit(call.builder(), op::Pool{kind, {.size = size, .strides = size}}, {x});
  }
  for (int axis = 0; axis < spatial; ++axis) x = AdaptiveAxis(kind, x, axis + 1, counts[axis]);
  return x;
}

Expr Frames(Expr x, int64_t axis, int64_t size, int64_t stride, int64_t dilation) {
  Builder& b = x.builder();
  if (std::min({size, stride, dilation}) < 1) {
    return Refuse(b, Invalid("a window's size, stride and dilation must be positive"));
  }
  const Expr offsets = Iota(IntsConstant(b, {size})) * IntConstant(b, dilation);
  const Expr step = IntConstant(b, stride);
  const Expr room = DimOf(x, axis) - IntConstant(b, size - 1) * IntConstant(b, dilation) - 1;
  const Expr starts = Iota(Max(room + step, 0) / step) * step;
  return Gather(x, Unsqueeze(starts, {1}) + offsets, axis);
}

Expr Patches(Expr x, const op::Window& window) {
  const int spatial = window.size.rank();
  if (spatial == 0 || window.strides.rank() != spatial || window.dilations.rank() != spatial) {
    return Refuse(x.builder(), Invalid("its window lacks a size or strides"));
  }
  for (int axis = spatial; axis > 0; --axis) {
    const int64_t size = window.size[axis - 1];
    const int64_t stride = window.strides[axis - 1];
    const int64_t dilation = window.dilations[axis - 1];
    if (window.padding == op::Padding::kSameUpper && stride > 0) {
      const Expr last = Mod(DimOf(x, axis) - 1, IntConstant(x.builder(), stride));
      const Expr total = Max(IntConstant(x.builder(), (size - 1) * dilation) - last, 0);
      x = PadAxis(x, axis, total / 2, total - total / 2);
    }
    x = Frames(x, axis, size, stride, dilation);
  }
  Ints perm = {0};
  for (const int first : {1, 2}) {
    for (int axis = 0; axis < spatial; ++axis) perm.push_back(first + 2 * axis);
  }
  perm.push_back(2 * spatial + 1);
  return Transpose(x, perm);
}

}  // namespace infer::keras
