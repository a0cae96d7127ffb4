#ifndef INFER_KERNELS_WINDOW_TAPS_H_
#define INFER_KERNELS_WINDOW_TAPS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "base/sizes.h"
#include "ops/convolution/window.h"

// Walking the windows of a convolution or pool. A pixel is a row-major position among the batch
// and spatial axes, and a tap is one among the window's.

namespace infer {

// An output pixel's batch and its place on each spatial axis.
struct OutputPixel {
  int64_t batch;
  std::array<int64_t, 3> at;

  static OutputPixel Of(const op::WindowAxes& axes, int64_t pixel) {
    OutputPixel result = {};
    for (int i = 2; i >= 0; --i) {
      result.at[i] = pixel % axes[i].out;
      pixel /= axes[i].out;
    }
    result.batch = pixel;
    return result;
  }
};

// The taps begin, begin + step, ... below `end` on one axis. They meet the inputs from `input` on,
// `input_step` apart.
struct AxisTaps {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t step = 1;
  int64_t input = 0;
  int64_t input_step = 0;

  // Those of output `at` that fall in [low, high).
  static AxisTaps Within(const op::WindowAxis& axis, int64_t at, int64_t low, int64_t high) {
    const int64_t start = at * axis.stride - axis.pad_begin;
    const auto below = [&](int64_t limit) {
      return std::min(CeilDiv(std::max<int64_t>(limit - start, 0), axis.dilation), axis.size);
    };
    const int64_t begin = below(low);
    return {begin, below(high), 1, start + begin * axis.dilation, axis.dilation};
  }
  static AxisTaps Sliding(const op::WindowAxis& axis, int64_t at) {
    return Within(axis, at, 0, axis.in);
  }

  // Those through which an input of a transposed convolution adds to output `at`.
  static AxisTaps Transposed(const op::WindowAxis& axis, int64_t at) {
    const int64_t reach = at + axis.pad_begin;
    if (reach < 0 || axis.in == 0) return {};
    const int64_t step = axis.stride / std::gcd(axis.stride, axis.dilation);
    const int64_t end = std::min(reach / axis.dilation + 1, axis.size);
    int64_t tap = CeilDiv(std::max<int64_t>(reach - (axis.in - 1) * axis.stride, 0), axis.dilation);
    while (tap < end && (reach - tap * axis.dilation) % axis.stride != 0) ++tap;
    if (tap >= end) return {};
    return {tap, end, step, (reach - tap * axis.dilation) / axis.stride,
            -step * axis.dilation / axis.stride};
  }
};

// Calls `body(tap, input pixel)` for the taps that `taps_of(axis, at)` gives on each axis.
template <typename TapsOf, typename Body>
void ForEachTap(const op::WindowAxes& axes, const OutputPixel& pixel, TapsOf taps_of, Body body) {
  const AxisTaps d = taps_of(axes[0], pixel.at[0]);
  const AxisTaps h = taps_of(axes[1], pixel.at[1]);
  const AxisTaps w = taps_of(axes[2], pixel.at[2]);
  for (int64_t i = d.begin, z = d.input; i < d.end; i += d.step, z += d.input_step) {
    for (int64_t j = h.begin, y = h.input; j < h.end; j += h.step, y += h.input_step) {
      const int64_t row = ((pixel.batch * axes[0].in + z) * axes[1].in + y) * axes[2].in;
      for (int64_t k = w.begin, x = w.input; k < w.end; k += w.step, x += w.input_step) {
        body((i * axes[1].size + j) * axes[2].size + k, row + x);
      }
    }
  }
}

}  // namespace infer

#endif  // INFER_KERNELS_WINDOW_TAPS_H_
