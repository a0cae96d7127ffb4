#include "import/kit/images.h"

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "ops/convolution/convolution.h"

namespace infer {
namespace {

// Sets the window's size, and moves the kernel's two channel axes to the front, swapped.
Expr WeightsFor(Expr kernel, op::Window& window) {
  const Fact fact = kernel.fact();
  const int rank = fact.rank();
  if (!fact.is_static() || rank < 3 || fact.count() == 0) {
    return Refuse(kernel.builder(), Invalid("a kernel cannot be ", ToString(fact)));
  }
  window.size.assign(fact.shape.begin(), fact.shape.end() - 2);
  Ints perm = {rank - 1, rank - 2};
  for (int axis = 0; axis < rank - 2; ++axis) perm.push_back(axis);
  return Transpose(kernel, perm);
}

Expr ConvolveGroups(Expr x, Expr kernel, op::Window window, int64_t groups) {
  const Expr weights = WeightsFor(kernel, window);
  return Emit(x.builder(), op::Conv{std::move(window), groups}, {x, weights});
}

}  // namespace

Expr BatchNorm(Expr x, Expr mean, Expr variance, Expr gamma, Expr beta, double epsilon) {
  const Expr wide = Widen(x);
  const auto widened = [&](Expr value) { return Cast(value, wide.type()); };
  Expr scale = Rsqrt(widened(variance) + epsilon);
  if (gamma) scale = scale * widened(gamma);
  const Expr centre = widened(mean) * scale;
  const Expr shift = beta ? widened(beta) - centre : Unary(op::UnaryKind::kNeg, centre);
  return Cast(wide * scale + shift, x.type());
}

Expr ToChannelsLast(Expr x, int spatial, bool channels_first) {
  return channels_first ? Transpose(x, ChannelsLastPermutation(spatial + 2)) : x;
}

Expr FromChannelsLast(Expr x, int spatial, bool channels_first) {
  return channels_first ? Transpose(x, ChannelsFirstPermutation(spatial + 2)) : x;
}

Expr Convolve(Expr x, Expr kernel, op::Window window) {
  const int64_t channels = x.fact().dim(-1);
  const int64_t per_group = kernel.fact().dim(-2);
  const int64_t groups = per_group > 0 && channels > per_group ? channels / per_group : 1;
  return ConvolveGroups(x, kernel, std::move(window), groups);
}

Expr ConvolveDepthwise(Expr x, Expr kernel, op::Window window) {
  Shape shape = kernel.fact().shape;
  int64_t groups = 1;
  if (shape.rank() >= 3 && kernel.fact().is_static()) {
    groups = std::exchange(shape[shape.rank() - 2], 1);
    shape.back() *= groups;
    kernel = Reshape(kernel, shape);
  }
  return ConvolveGroups(x, kernel, std::move(window), groups);
}

Expr ConvolveTransposed(Expr x, Expr kernel, op::Window window, Expr size, int64_t groups) {
  Builder& b = x.builder();
  const Expr weights = WeightsFor(kernel, window);
  if (!b.ok()) return weights;
  const int spatial = window.size.rank();
  if (const Tensor wanted = size.fact().value; wanted && window.padding != op::Padding::kExplicit) {
    // The usual case needs no cropping afterwards.
    bool usual = std::cmp_equal(wanted.size(), spatial) && window.strides.rank() == spatial;
    for (int axis = 0; usual && axis < spatial; ++axis) {
      const int64_t in = x.fact().dim(axis + 1);
      const auto out = CheckedMul(in, window.strides[axis]);
      usual = in > 0 && out.ok() && *out == IntegerAt(wanted, axis) &&
              window.size[axis] >= window.strides[axis];
    }
    if (usual)
      return Emit(b, op::ConvTranspose{.window = std::move(window), .groups = groups},
                  {x, weights});
  }
  // This is the gradient of a convolution on an input of `size`: take that one's padding off the
  // full result, and add zeros for the inputs that it never read.
  const bool same = std::exchange(window.padding, op::Padding::kExplicit) != op::Padding::kExplicit;
  Ints before = std::exchange(window.pads_begin, {});
  before.resize(spatial);
  window.pads_end.clear();
  const Expr full =
      Emit(b, op::ConvTranspose{.window = std::move(window), .groups = groups}, {x, weights});
  Exprs dims;
  for (int axis = 1; axis <= spatial; ++axis) dims.push_back(DimOf(full, axis));
  const Expr excess = Concat(dims, 0) - size;
  const Expr begin =
      same ? Binary(op::BinaryKind::kMax, excess, IntConstant(b, 0)) / 2 : IntsConstant(b, before);
  return Pad(full, Stack({begin * -1, begin - excess}, 1), op::PadMode::kConstant, {}, 1);
}

Expr ResizeImage(Expr x, Expr size, op::Interpolation interpolation, bool align_corners,
                 bool half_pixel_centers) {
  const bool nearest = interpolation == op::Interpolation::kNearest;
  op::Resize resize = {.axes = {1, 2},
                       .interpolation = interpolation,
                       .coordinates = op::Coordinates::kAsymmetric,
                       .rounding = op::NearestRounding::kFloor};
  resize.arithmetic = op::Arithmetic::kTensorFlow;
  if (align_corners) {
    resize.coordinates = op::Coordinates::kAlignCorners;
    resize.rounding = op::NearestRounding::kHalfUp;
  } else if (half_pixel_centers) {
    resize.coordinates =
        nearest ? op::Coordinates::kTfHalfPixelForNearest : op::Coordinates::kHalfPixel;
    if (interpolation == op::Interpolation::kCubic) {
      resize.cubic_a = -0.5F;
      resize.exclude_outside = true;
    }
  }
  if (!nearest) x = Cast(x, ElementType::kF32);
  return Emit(x.builder(), resize, {x, {}, {}, IndexVector(size)});
}

Expr DepthToSpace(Expr x, int64_t block) {
  if (block < 1) return Refuse(x.builder(), Invalid("a block cannot be ", block, " wide"));
  const Expr size = IntsConstant(x.builder(), {block});
  const Expr depth = DimOf(x, 3) / (size * size);
  const Expr blocks = ReshapeDims(x, {DimOf(x, 0), DimOf(x, 1), DimOf(x, 2), size, size, depth});
  return ReshapeDims(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                     {DimOf(x, 0), DimOf(x, 1) * size, DimOf(x, 2) * size, depth});
}

Expr SpaceToDepth(Expr x, int64_t block) {
  if (block < 1) return Refuse(x.builder(), Invalid("a block cannot be ", block, " wide"));
  const Expr size = IntsConstant(x.builder(), {block});
  const Expr height = DimOf(x, 1) / size;
  const Expr width = DimOf(x, 2) / size;
  const Expr blocks = ReshapeDims(x, {DimOf(x, 0), height, size, width, size, DimOf(x, 3)});
  return ReshapeDims(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                     {DimOf(x, 0), height, width, DimOf(x, 3) * size * size});
}

}  // namespace infer
