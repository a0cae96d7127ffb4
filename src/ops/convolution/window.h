#ifndef INFER_SRC_OPS_CONVOLUTION_WINDOW_H_
#define INFER_SRC_OPS_CONVOLUTION_WINDOW_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// The two "same" modes pad to ceil(in / stride) outputs, with the odd element at the end or at the
// beginning. They wait for the input's size, which may be unknown at load.
enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };

// A window that slides over the spatial axes of [batch, spatial..., channels].
struct Window {
  Ints size;  // One entry for each spatial axis. The other lists may be empty, for 1s or 0s.
  Ints strides;
  Ints dilations;
  Ints pads_begin;
  Ints pads_end;
  Padding padding = Padding::kExplicit;
  bool ceil_mode =
      false;  // Keeps a last window that starts in the input but ends past the padding.
  INFER_FIELDS(size, strides, dilations, pads_begin, pads_end, padding, ceil_mode)
};

// One axis of a window on a known input. Output i reads from i * stride - pad_begin.
struct WindowAxis {
  int64_t in = 1;
  int64_t out = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  int64_t extent() const { return (size - 1) * dilation + 1; }
};

// Depth, height and width. A window with fewer axes has trivial ones in front.
using WindowAxes = std::array<WindowAxis, 3>;

// For a window and a static input shape that passed their op's rule.
WindowAxes Resolve(const Window& window, const Shape& input);

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CONVOLUTION_WINDOW_H_
