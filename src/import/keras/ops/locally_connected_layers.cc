// Keras 2's convolutions with other weights at each place. Its three implementations each store
// them in their own way.

#include "base/errors.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/windows.h"
#include "import/kit/idioms.h"
#include "import/kit/images.h"
#include "ops/reduction/reduction.h"

namespace infer::keras {
namespace {

// The kernel is [places, window's elements, filters].
Expr ByPatches(const LayerCall& c, Expr x, Expr kernel, const op::Window& window) {
  const int spatial = c.spatial();
  Expr patches = Patches(ToChannelsLast(x, spatial, c.channels_first()), window);
  const Expr places = DimsOf(patches, 1, spatial + 1);
  if (c.channels_first()) {
    patches =
        spatial == 1 ? Transpose(patches, {0, 1, 3, 2}) : Transpose(patches, {0, 1, 2, 5, 3, 4});
  }
  const Expr rows = ReshapeTo(patches, {DimOf(x, 0), DimsOf(kernel, 0, 2)});
  const Expr y = Transpose(MatMul(Transpose(rows, {1, 0, 2}), kernel), {1, 0, 2});
  return FromChannelsLast(ReshapeTo(y, {DimOf(x, 0), places, DimOf(kernel, 2)}), spatial,
                          c.channels_first());
}

// Which inputs of one axis each output reads, as [outputs, inputs].
Expr AxisConnections(Expr length, const op::Window& window, int axis) {
  const auto size = static_cast<double>(window.size[axis]);
  const auto stride = static_cast<double>(window.strides[axis]);
  const bool same = window.padding == op::Padding::kSameUpper;
  const Expr count = (length - (same ? 1 : size)) / stride + 1;
  const Expr first = Iota(count) * stride - static_cast<double>(same ? window.size[axis] / 2 : 0);
  const Expr offset = Iota(length) - Unsqueeze(first, {1});
  return And(Less(-1, offset), Less(offset, size));
}

// One matrix from all inputs to all outputs: stored whole, or as its connected entries by output.
Expr ByMatrix(const LayerCall& c, Expr x, Expr kernel, const op::Window& window, Expr filters) {
  Builder& b = c.builder();
  const int spatial = c.spatial();
  const int first = c.channels_first() ? 2 : 1;
  Expr connected = Fill(ScalarConstant(b, ElementType::kBool, 1), {1, 1});
  Exprs result;
  const auto add_axis = [&](Expr links) {
    const Expr both = And(Unsqueeze(connected, {1, 3}), Unsqueeze(links, {0, 2}));
    connected = ReshapeTo(both, {CountOf(both, 0, 2), CountOf(both, 2)});
    result.push_back(DimOf(links, 0));
  };
  for (int axis = 1; axis < spatial + 2; ++axis) {
    const bool channels = axis < first || axis >= first + spatial;
    add_axis(channels ? Fill(ScalarConstant(b, ElementType::kBool, 1), {filters, DimOf(x, axis)})
                      : AxisConnections(DimOf(x, axis), window, axis - first));
  }
  Expr matrix;
  if (kernel.fact().rank() == 1) {
    const Expr flags = Cast(Reshape(connected, Shape{-1}), ElementType::kI32);
    const Expr places = Emit(b, op::CumSum{}, {flags, IntConstant(b, 0)}) - 1;
    matrix = Reshape(Gather(kernel, places), ShapeOf(connected));
  } else {
    matrix = Transpose(Reshape(kernel, Reverse(ShapeOf(connected), 0)), {1, 0});
  }
  const Expr y = MatMul(FlattenAt(x, 1), Where(connected, matrix, 0), false, true);
  return ReshapeTo(y, {DimOf(x, 0), Concat(result, 0)});
}

Expr LocallyConnectedLayer(const LayerCall& c) {
  const op::Window window = SlidingWindow(c, SpatialOption(c, "kernel_size", c.spatial()), {});
  if (window.size.empty() || window.strides.empty()) {
    return c.Refuse(Invalid("it has no kernel_size or no strides"));
  }
  const Expr filters = IntsConstant(c.builder(), {c.Integer("filters", -1)});
  const Expr kernel = c.Weight("kernel");
  Expr y = c.Integer("implementation", 1) == 1 ? ByPatches(c, c.x(), kernel, window)
                                               : ByMatrix(c, c.x(), kernel, window, filters);
  // Channels first, Keras reshapes the bias and does not transpose it.
  if (const Expr bias = c.Weight("bias")) y = y + Reshape(bias, DimsOf(y, 1));
  return Activate(c, c.Option("activation"), y);
}

}  // namespace

std::span<const LayerRule> LocallyConnectedRules() {
  static constexpr LayerRule kRules[] = {
      {"LocallyConnected1D LocallyConnected2D", LocallyConnectedLayer}};
  return kRules;
}

}  // namespace infer::keras
