// A transposed convolution whose windows lie side by side is one product for all their taps, and
// then a move. That pays where one tap alone has too few channels to fill a vector.

#include <algorithm>

#include "ops/convolution/convolution.h"
#include "passes/rules.h"

namespace infer {

Expr TileTransposedConv(Rewriter& r, const Node& node, const Fact& /*result*/) {
  constexpr int64_t kFewChannels = 8;
  const auto* conv = node.op.As<op::ConvTranspose>();
  if (conv == nullptr) return {};
  const op::Window& window = conv->window;
  const Fact filter = r.fact(node.inputs[1]);
  const auto all = [](const Ints& list, int64_t value) {
    return std::ranges::count(list, value) == list.rank();
  };
  if (!filter.value || filter.type != ElementType::kF32 || filter.rank() != 4 ||
      filter.count() == 0 || filter.dim(1) >= kFewChannels || conv->groups != 1 ||
      window.size != window.strides || !all(window.dilations, 1) || !all(window.pads_begin, 0) ||
      !all(window.pads_end, 0) || !all(conv->output_padding, 0) || !conv->output_size.empty())
    return {};
  Builder& b = r.builder();
  const Expr x = r.expr(node.inputs[0]);
  const int64_t channels = filter.dim(1);
  const int64_t columns = filter.count() / filter.dim(0);
  const Expr weights =
      Reshape(Transpose(r.expr(node.inputs[1]), {2, 3, 1, 0}), {columns, filter.dim(0), 1, 1});
  const bool has_bias = node.inputs.size() > 2 && node.inputs[2] != kNoValue;
  const Expr bias =
      has_bias
          ? Reshape(Expand(r.expr(node.inputs[2]), IntsConstant(b, {columns / channels, channels})),
                    {columns})
          : Expr();
  const Expr tiles = Emit(b, op::Conv{{.size = {1, 1}}}, {x, weights, bias});
  const auto size = [&](int64_t count) { return IntsConstant(b, {count}); };
  const Expr rows = Reshape(tiles, Concat({DimOf(x, 0) * DimOf(x, 1), DimOf(x, 2),
                                           size(filter.dim(2)), size(filter.dim(3) * channels)},
                                          0));
  return Reshape(Transpose(rows, {0, 2, 1, 3}),
                 Concat({DimOf(x, 0), DimOf(x, 1) * size(filter.dim(2)),
                         DimOf(x, 2) * size(filter.dim(3)), size(channels)},
                        0));
}

}  // namespace infer
