#include "import/tensorflow/lowering.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "ops/checks.h"
#include "ops/convolution.h"
#include "ops/normalization.h"

namespace infer::tf {
namespace {

constexpr int64_t kFirst = std::numeric_limits<int64_t>::min();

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

std::vector<std::string_view> WordsOf(std::string_view names) {
  std::vector<std::string_view> words;
  while (!names.empty()) {
    words.push_back(names.substr(0, names.find(' ')));
    names.remove_prefix(std::min(names.size(), words.back().size() + 1));
  }
  return words;
}

bool IsOneOf(std::string_view name, std::string_view names) {
  return std::ranges::count(WordsOf(names), name) > 0;
}

ValueIds IdsOf(const Exprs& values) {
  ValueIds ids;
  for (const Expr value : values) ids.push_back(value.id());
  return ids;
}

Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count) {
  Exprs values;
  for (size_t i = 0; i < count; ++i)
    values.emplace_back(builder, i < ids.size() ? ids[i] : kNoValue);
  return values;
}

Expr Refuse(Builder& builder, const absl::Status& error) { return {builder, builder.Fail(error)}; }

int RankOf(Expr x) {
  if (!x.fact().ranked) {
    x.builder().Fail(Unsupported("an operand's rank must be known when the model is loaded"));
  }
  return x.fact().rank();
}

Ints ConstantInts(Expr x, std::string_view what) {
  if (const Tensor value = x.fact().value) return IntsOf(value);
  x.builder().Fail(Unsupported(what, " must be constant"));
  return {};
}

Expr IndexVector(Expr x) {
  const Expr wide = Cast(x, ElementType::kI64);
  return x.fact().rank() == 1 ? wide : Reshape(wide, Shape{-1});
}

Expr Relu(Expr x) {
  return Unary(op::UnaryKind::kClamp, x, 0, std::numeric_limits<float>::infinity());
}
Expr Rsqrt(Expr x) { return Unary(op::UnaryKind::kReciprocal, Unary(op::UnaryKind::kSqrt, x)); }

Expr Softmax(Expr x, int64_t axis, bool log) {
  return Emit(x.builder(), op::Softmax{axis, log}, {x});
}

Expr BatchNorm(Expr x, Expr mean, Expr variance, Expr gamma, Expr beta, double epsilon) {
  Expr scale = Rsqrt(variance + epsilon);
  if (gamma) scale = scale * gamma;
  const Expr shift = beta ? beta - mean * scale : Unary(op::UnaryKind::kNeg, mean * scale);
  return x * Cast(scale, x.type()) + Cast(shift, x.type());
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

Expr ConvolveTransposed(Expr x, Expr kernel, op::Window window, Expr size) {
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
    if (usual) return Emit(b, op::ConvTranspose{.window = std::move(window)}, {x, weights});
  }
  // This is the gradient of a convolution on an input of `size`: take that one's padding off the
  // full result, and add zeros for the inputs that it never read.
  const bool same = std::exchange(window.padding, op::Padding::kExplicit) != op::Padding::kExplicit;
  Ints before = std::exchange(window.pads_begin, {});
  before.resize(spatial);
  window.pads_end.clear();
  const Expr full = Emit(b, op::ConvTranspose{.window = std::move(window)}, {x, weights});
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

Expr Pad(Expr x, Expr pads, op::PadMode mode, Expr value, int64_t first_axis) {
  Builder& b = x.builder();
  Expr axes;
  if (first_axis != 0) axes = Iota(DimOf(pads, 0)) + static_cast<double>(first_axis);
  return Emit(b, op::Pad{mode}, {x, IndexVector(Transpose(pads, {1, 0})), value, axes});
}

Expr Stack(const Exprs& parts, int64_t axis) {
  Exprs raised;
  for (const Expr part : parts) raised.push_back(Unsqueeze(part, {axis}));
  return raised.size() == 1 ? raised.front() : Concat(raised, axis);
}

Exprs Unstack(Expr x, int64_t axis, int64_t count) {
  Builder& b = x.builder();
  if (!op::MayEqual(x.fact().dim(axis), count)) {
    b.Fail(Invalid("cannot take ", count, " slices from axis ", axis, " of ", x.fact().shape));
  }
  Exprs slices;
  for (int64_t i = 0; i < count && b.ok(); ++i) slices.push_back(Pick(x, axis, i));
  return slices;
}

Exprs SplitEvenly(Expr x, int64_t axis, int64_t count) {
  Builder& b = x.builder();
  if (count < 1 || std::max<int64_t>(x.fact().dim(axis), 0) % count != 0) {
    return {Refuse(b, Invalid("cannot split axis ", axis, " of ", x.fact().shape, " in ", count))};
  }
  const Expr size = DimOf(x, axis) / static_cast<double>(count);
  Exprs parts;
  for (double i = 0; std::ssize(parts) < count && b.ok(); ++i) {
    parts.push_back(Slice(x, axis, size * i, size * (i + 1)));
  }
  return parts;
}

Expr FilledLike(Expr x, ElementType type, double value) {
  return Expand(ScalarConstant(x.builder(), type, value), ShapeOf(x));
}

Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims) {
  const Expr flags = Cast(x, ElementType::kBool);
  const Expr count = ReduceOver(op::ReduceKind::kSum,
                                Cast(any ? flags : Not(flags), ElementType::kI32), axes, keep_dims);
  return any ? Less(0, count) : Equal(count, 0);
}

Expr DepthToSpace(Expr x, int64_t block) {
  const Expr size = IntsConstant(x.builder(), {block});
  const Expr depth = DimOf(x, 3) / (size * size);
  const Expr blocks = ReshapeTo(x, {-1, DimOf(x, 1), DimOf(x, 2), size, size, depth});
  return ReshapeTo(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                   {-1, DimOf(x, 1) * size, DimOf(x, 2) * size, depth});
}

Expr SpaceToDepth(Expr x, int64_t block) {
  const Expr size = IntsConstant(x.builder(), {block});
  const Expr height = DimOf(x, 1) / size;
  const Expr width = DimOf(x, 2) / size;
  const Expr blocks = ReshapeTo(x, {DimOf(x, 0), height, size, width, size, DimOf(x, 3)});
  return ReshapeTo(Transpose(blocks, {0, 1, 3, 2, 4, 5}),
                   {-1, height, width, DimOf(x, 3) * size * size});
}

Expr Subscripted(Expr x, const std::vector<Subscript>& subscripts) {
  using Kind = Subscript::Kind;
  Builder& b = x.builder();
  if (std::ranges::count(subscripts, Kind::kEllipsis, &Subscript::kind) > 1) {
    return Refuse(b, Invalid("a subscript has two ellipses"));
  }
  Exprs begins;
  Exprs ends;
  Ints axes;
  Ints steps;
  Ints dropped;
  Ints added;
  // After an ellipsis both count from the end, so the rank need not be known.
  int64_t in = 0;
  int64_t out = 0;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    const auto& [kind, begin, end, step] = subscripts[i];
    if (kind == Kind::kEllipsis) {
      in = out = 0;
      for (size_t j = i + 1; j < subscripts.size(); ++j) {
        in -= subscripts[j].kind != Kind::kNewAxis ? 1 : 0;
        out -= subscripts[j].kind != Kind::kIndex ? 1 : 0;
      }
    } else if (kind == Kind::kNewAxis) {
      added.push_back(out++);
    } else if (kind == Kind::kIndex) {
      const Expr is_last = Binary(op::BinaryKind::kEqual, begin, IntConstant(b, -1));
      begins.push_back(begin);
      ends.push_back(Select(is_last, IntConstant(b, kToTheEnd), begin + 1));
      steps.push_back(1);
      axes.push_back(in);
      dropped.push_back(in++);
    } else {
      if (begin || end || step != 1) {
        begins.push_back(begin ? begin : IntsConstant(b, {step > 0 ? 0 : -1}));
        ends.push_back(end ? end : IntsConstant(b, {step > 0 ? kToTheEnd : kFirst}));
        steps.push_back(step);
        axes.push_back(in);
      }
      ++in;
      ++out;
    }
  }
  if (!axes.empty()) {
    x = Emit(
        b, op::Slice{},
        {x, Concat(begins, 0), Concat(ends, 0), IntsConstant(b, axes), IntsConstant(b, steps)});
  }
  return Unsqueeze(Squeeze(x, dropped), added);
}

}  // namespace infer::tf
