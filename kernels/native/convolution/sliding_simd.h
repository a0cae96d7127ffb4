#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_SLIDING_SIMD_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_SLIDING_SIMD_H_

#include <cstdint>

#include "kernels/native/product/tile_epilogue.h"
#include "ops/convolution/pooling.h"
#include "ops/convolution/window.h"
#include "platform/cpu.h"

namespace infer::simd {

// One row of results of a window that treats each channel apart. The caller has clipped the window
// to the input's rows, and the routine clips it to its columns.
struct SlidingRow {
  const float* in = nullptr;  // The first input row in the window.
  int64_t in_rows = 0;
  int64_t in_stride = 0;  // From one of the window's rows to the next.
  // In a ring of rows, those from `wrap_row` on lie `wrap_size` values earlier. Negative for none.
  int64_t wrap_row = -1;
  int64_t wrap_size = 0;
  op::WindowAxis width;
  int64_t channels = 0;  // In one pixel of the input.
  int64_t count = 0;     // The channels that a convolution computes, from where the pointers are.
  float* out = nullptr;
  int64_t out_pitch = 0;  // From one pixel to the next.

  // For a convolution. `out` then points to dwords of two channels, which `out_pitch` counts.
  bool to_bf16 = false;

  // For a convolution: [in_rows, width.size, channels rounded up to kWeightPadding].
  const float* weights = nullptr;
  TileEpilogue epilogue;  // Its rows are pixels.
  // For an average: the rows that its divisor counts.
  int64_t counted_rows = 0;

  // From the window's row `y` to the next.
  int64_t StepAfter(int64_t y) const {
    return y + 1 == wrap_row ? in_stride - wrap_size : in_stride;
  }
};

inline constexpr int64_t kWeightPadding = 16;

using SlidingRoutine = void (*)(const SlidingRow& row);

SlidingRoutine DepthwiseRoutineFor(Isa isa, const op::WindowAxis& width);
// Computes two neighbouring rows of one image, with no residual, and gives the same bits. `row` is
// the first's, but `in_rows` counts the rows of both windows, and `weights` are the whole filter's.
// `skipped` rows of the window lie above the input. Null for most windows.
using PairRoutine = void (*)(const SlidingRow& row, int64_t skipped);
PairRoutine DepthwisePairRoutineFor(Isa isa, const op::WindowAxis& height,
                                    const op::WindowAxis& width);

SlidingRoutine PoolRoutineFor(Isa isa, op::PoolKind kind);

// The taps [begin, end) of output `index` that lie in the positions [low, high).
struct Taps {
  int64_t begin;
  int64_t end;
  int64_t count() const { return end - begin; }
};
inline Taps TapsWithin(const op::WindowAxis& axis, int64_t index, int64_t low, int64_t high) {
  const int64_t start = index * axis.stride - axis.pad_begin;
  const auto before = [&](int64_t position) {
    if (position <= start) return int64_t{0};
    if (position >= start + axis.extent()) return axis.size;
    return axis.dilation == 1 ? position - start : CeilDiv(position - start, axis.dilation);
  };
  return {before(low), before(high)};
}

// Whether every output has an input under its window, so that it needs no rule for an empty one.
inline bool IsNeverEmpty(const op::WindowAxis& axis) {
  return axis.dilation <= axis.in && TapsWithin(axis, 0, 0, axis.in).count() > 0 &&
         TapsWithin(axis, axis.out - 1, 0, axis.in).count() > 0;
}

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_SLIDING_SIMD_H_
