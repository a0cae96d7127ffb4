#include "import/tensorflow/ops/expansions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/images.h"
#include "import/kit/known_ints.h"
#include "ops/convolution/window_rule.h"

namespace infer::tf {

Expr RoundAway(Expr x) {
  const Expr size = AbsOf(x);
  const Expr whole = RoundDown(size);
  return (whole + Cast(Not(Less(size - whole, 0.5)), x.type())) * Unary(op::UnaryKind::kSign, x);
}

Expr HighestLike(Expr x) {
  using enum ElementType;
  const ElementType type = x.type();
  if (IsUnsigned(type)) return Cast(IntConstant(x.builder(), -1), type);
  if (!IsFloat(type))
    return Cast(IntConstant(x.builder(), kToTheEnd >> (64 - 8 * SizeOf(type))), type);
  return ScalarLike(x, type == kF16    ? 65504
                       : type == kBf16 ? 0x1.fep127
                       : type == kF32  ? FLT_MAX
                                       : DBL_MAX);
}

Expr LowestLike(Expr x) {
  return Unary(IsFloat(x.type()) ? op::UnaryKind::kNeg : op::UnaryKind::kNot, HighestLike(x));
}

Expr WithTrailingAxes(Expr x, int64_t count) {
  Ints axes;
  for (int64_t i = 1; i <= count; ++i) axes.push_back(-i);
  return Unsqueeze(x, axes);
}

Expr AlignedLeft(Expr x, Expr other) {
  if (x.fact().ranked && other.fact().ranked) {
    return WithTrailingAxes(x, other.fact().rank() - x.fact().rank());
  }
  const Expr ones = ShapeOf(other) * 0 + 1;
  return ReshapeTo(x, {ShapeOf(x), Slice(ones, 0, ShapeOf(ShapeOf(x)), ShapeOf(ones))});
}

Expr StrictIndices(Expr indices) {
  const Tensor known = indices.fact().value;
  if (IsUnsigned(indices.type()) || !IsInteger(indices.type()) ||
      (known && std::ranges::none_of(IntsOf(known), [](int64_t index) { return index < 0; }))) {
    return indices;
  }
  return Cast(indices, ElementType::kU64);
}

Expr ScatterRows(op::ScatterMode mode, Expr x, Expr rows, Expr updates) {
  return Emit(x.builder(), op::ScatterNd{mode}, {x, Unsqueeze(StrictIndices(rows), {-1}), updates});
}

Expr WindowsOf(Expr x, const op::Window& window) {
  Builder& b = x.builder();
  b.Fail(op::CheckWindow(window, x.fact()));
  for (int i = window.size.rank() - 1; i >= 0 && b.ok(); --i) {
    const op::WindowAxis axis = op::GivenAxis(window, i, kUnknownDim);
    if (!window.pads_begin.empty()) x = PadAxis(x, i + 1, axis.pad_begin, axis.pad_end);
    const auto stride = static_cast<double>(axis.stride);
    const auto extent = static_cast<double>(axis.extent());
    const Expr in = DimOf(x, i + 1);
    const bool same = window.padding != op::Padding::kExplicit;
    const Expr out = (in + (stride - (same ? 1 : extent))) / stride;
    if (same) {
      Expr total = (out - 1) * stride + extent - in;
      // In volumes, TensorFlow also centres windows that leave elements out.
      if (window.size.rank() != 3) total = Max(total, 0);
      x = PadAxis(x, i + 1, total / 2, total - total / 2);
    }
    const Expr taps = Iota(IntConstant(b, axis.size)) * static_cast<double>(axis.dilation);
    x = Gather(x, Unsqueeze(Iota(out) * stride, {1}) + taps, i + 1);
  }
  return x;
}

ImageLayout::ImageLayout(const NodeCall& c) {
  if (c.op() == "Conv") {
    channels_first = c.Choice("data_format", "CHANNELS_LAST CHANNELS_FIRST") == "CHANNELS_FIRST";
    spatial = std::max(RankOf(c[1]) - 2, 0);
    return;
  }
  const bool volume = c.OpHas("3D") || c.OpHas("Volume");
  const std::string_view format =
      c.Choice("data_format", volume                 ? "NDHWC NCDHW"
                              : c.OpHas("BatchNorm") ? "NHWC NCHW NDHWC NCDHW"
                                                     : "NHWC NCHW");
  spatial = static_cast<int>(format.size()) - 2;
  channels_first = format.starts_with("NC");
}

Expr ImageLayout::In(Expr x) const { return ToChannelsLast(x, spatial, channels_first); }
Expr ImageLayout::Out(Expr x) const { return FromChannelsLast(x, spatial, channels_first); }

Ints ImageLayout::SpatialPart(const NodeCall& c, const Ints& all, int64_t neutral,
                              std::string_view what) const {
  if (all.empty()) return all;
  if (all.rank() != spatial + 2) {
    c.Fail(Invalid(what, " cannot be ", all));
    return {};
  }
  if (all[0] != neutral || (channels_first ? all[1] : all.back()) != neutral) {
    c.Fail(Unsupported(what, " ", all, " reaches across batch or channels"));
  }
  return std::span(all).subspan(first_axis(), spatial);
}

op::Window ImageLayout::WindowOf(const NodeCall& c) const {
  op::Window window = {.strides = SpatialPart(c, c.IntList("strides"), 1, "strides")};
  const std::string_view padding = c.Text("padding");
  const Ints pairs = c.IntList("explicit_paddings");
  if (padding == "SAME") {
    window.padding = op::Padding::kSameUpper;
  } else if (padding == "EXPLICIT") {
    Ints sides[2];
    for (size_t i = 0; i < pairs.size(); ++i) sides[i % 2].push_back(pairs[i]);
    window.pads_begin = SpatialPart(c, sides[0], 0, "explicit_paddings");
    window.pads_end = SpatialPart(c, sides[1], 0, "explicit_paddings");
  } else if (padding != "VALID") {
    c.Fail(Invalid("the padding cannot be '", padding, "'"));
  }
  if (padding != "EXPLICIT" && std::ranges::any_of(pairs, [](int64_t pad) { return pad != 0; })) {
    c.Fail(Invalid("it has explicit_paddings, but the padding is '", padding, "'"));
  }
  return window;
}

}  // namespace infer::tf
