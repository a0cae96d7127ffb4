#include "plan/widen_convs.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/convolution/convolution.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

// Each plan holds its own wider filter.
constexpr int64_t kMostWeights = 1 << 18;

// A tile that is one vector wide loads a value for every multiplication.
double TileCost(int64_t columns, const Cpu& cpu) {
  constexpr double kOneVectorCost = 1.7;
  const int64_t vectors =
      CeilDiv(columns, cpu.lanes() >= 8 ? cpu.lanes() : PanelMatrix::kBaseWidth);
  return vectors == 1 && cpu.lanes() >= 8 ? kOneVectorCost : static_cast<double>(vectors);
}

// A filter of `shape`. `source(index)` is where each weight lies in the old one, or negative for 0.
Expr FilterFrom(const Target& target, Rewriter& r, ValueId old, const Shape& shape,
                absl::FunctionRef<int64_t(int64_t)> source) {
  const auto make = [&]() -> absl::StatusOr<Tensor> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                           target.store->Plain(r.fact(old)));
    INFER_ASSIGN_OR_RETURN(Tensor filter, Tensor::Allocate(ElementType::kF32, shape));
    const std::span<const float> from = plain->values<float>();
    int64_t index = 0;
    for (float& weight : filter.mutable_values<float>()) {
      const int64_t at = source(index++);
      weight = at < 0 ? 0 : from[at];
    }
    return filter;
  };
  return r.expr(r.builder().Constant(make()));
}

Expr JoinGroups(const Target& target, Rewriter& r, const Node& node, op::Conv conv) {
  Shape shape = r.fact(node.inputs[1]).shape;
  const int64_t columns = shape[0] / conv.groups;
  int64_t joined = 1;
  for (int64_t count = 2;
       count * columns <= PanelMatrix::kBaseWidth && count * Count(shape) <= kMostWeights;
       ++count) {
    if (conv.groups % count == 0 &&
        TileCost(count * columns, target.cpu) <= 1.2 * TileCost(columns, target.cpu))
      joined = count;
  }
  if (joined == 1 || shape[1] == 1) return {};
  const int64_t size = Count(shape) / shape[0];
  shape[1] *= joined;
  conv.groups /= joined;
  ValueIds operands = node.inputs;
  operands[1] = FilterFrom(target, r, operands[1], shape, [&](int64_t index) {
                  const int64_t column = index / (size * joined);
                  return index / size % joined == column / columns % joined
                             ? column * size + index % size
                             : -1;
                }).id();
  return r.Emit(conv, operands);
}

// The pixels to take as one, along an axis of a filter with `columns` output channels.
int64_t PixelsToJoin(const op::WindowAxis& axis, const Shape& filter, bool must_divide,
                     const Cpu& cpu) {
  constexpr int64_t kMostPixels = 32;
  const auto taps = [&](int64_t pixels) { return axis.size + (pixels - 1) * axis.stride; };
  const auto cost = [&](int64_t pixels) {
    return static_cast<double>(taps(pixels) * CeilDiv(axis.out, pixels)) *
           TileCost(pixels * filter[0], cpu) * (axis.out % pixels == 0 ? 1 : 1.1);
  };
  // A short filter gives up Winograd's gain along this axis.
  double least = cost(1) / (axis.stride == 1 && axis.size <= 7 ? 2.5 : 1.4);
  int64_t best = 1;
  for (int64_t pixels = 2; pixels <= std::min(kMostPixels, axis.out / 2); ++pixels) {
    if (Count(filter) / axis.size * taps(pixels) * pixels > kMostWeights) break;
    if ((must_divide && axis.out % pixels != 0) || cost(pixels) >= least) continue;
    least = cost(best = pixels);
  }
  return best;
}

Expr JoinPixels(const Target& target, Rewriter& r, const Node& node, op::Conv conv,
                const Shape& result) {
  const op::WindowAxes all = Resolve(conv.window, r.fact(node.inputs[0]).shape);
  const std::span axes = std::span(all).last(conv.window.size.size());
  int along = static_cast<int>(axes.size()) - 1;
  while (along > 0 && axes[along].out == 1) --along;
  const op::WindowAxis& axis = axes[along];
  Shape filter = r.fact(node.inputs[1]).shape;
  ValueIds operands = node.inputs;
  operands.resize(4, kNoValue);
  if (axis.dilation > 1 || axis.stride > axis.size) return {};
  const int64_t pixels = PixelsToJoin(axis, filter, operands[3] != kNoValue, target.cpu);
  if (pixels == 1) return {};

  const int64_t taps = axis.size + (pixels - 1) * axis.stride;
  const int64_t count = CeilDiv(axis.out, pixels);
  conv.window = {};
  for (const op::WindowAxis& old : axes) {
    const bool joins = &old == &axis;
    const op::WindowAxis next =
        joins ? op::WindowAxis{axis.in, count, taps, pixels * axis.stride, 1, axis.pad_begin} : old;
    conv.window.size.push_back(next.size);
    conv.window.strides.push_back(next.stride);
    conv.window.dilations.push_back(next.dilation);
    conv.window.pads_begin.push_back(next.pad_begin);
    conv.window.pads_end.push_back(std::max<int64_t>(
        (next.out - 1) * next.stride + next.extent() - next.pad_begin - next.in, 0));
  }
  const int64_t inner = Count(filter, along + 3, filter.rank());
  const int64_t lines = Count(filter, 0, along + 2);
  filter[0] *= pixels;
  filter[along + 2] = taps;
  operands[1] = FilterFrom(target, r, operands[1], filter, [&](int64_t index) {
                  const int64_t line = index / inner / taps;
                  const int64_t tap = index / inner % taps - line / lines * axis.stride;
                  return tap >= 0 && tap < axis.size
                             ? (line % lines * axis.size + tap) * inner + index % inner
                             : -1;
                }).id();
  Shape shape = result;
  shape[along + 1] = count;
  shape.back() *= pixels;
  if (operands[2] != kNoValue)
    operands[2] = r.Emit(op::Tile{}, {operands[2], IntsConstant(r.builder(), {pixels}).id()}).id();
  if (operands[3] != kNoValue) operands[3] = Reshape(r.expr(operands[3]), shape).id();
  shape = result;
  shape[along + 1] = count * pixels;
  const Expr y = Reshape(r.Emit(conv, operands), shape);
  return shape == result ? y : Slice(y, along + 1, 0, axis.out);
}

}  // namespace

Expr WidenConv(const Target& target, Rewriter& r, const Node& node, const Fact& result) {
  // Below this, a step's own cost hides the gain.
  constexpr double kFewestMultiplies = 4e4;
  const auto* conv = node.op.As<op::Conv>();
  if (conv == nullptr || result.type != ElementType::kF32 || !result.is_static() ||
      !r.fact(node.inputs[0]).is_static() || target.cpu.lanes() == 1)
    return {};
  const Fact weights = r.fact(node.inputs[1]);
  if (!weights.is_constant() || weights.dim(0) >= conv->groups * PanelMatrix::kBaseWidth ||
      static_cast<double>(result.count()) *
              static_cast<double>(Count(weights.shape, 1, weights.rank())) <
          kFewestMultiplies)
    return {};
  return conv->groups > 1 ? JoinGroups(target, r, node, *conv)
                          : JoinPixels(target, r, node, *conv, result.shape);
}

}  // namespace infer
