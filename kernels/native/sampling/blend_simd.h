#ifndef INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_
#define INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_

#include <cstdint>
#include <span>

#include "kernels/native/product/tile_epilogue.h"
#include "kernels/resize_taps.h"
#include "platform/cpu.h"

namespace infer::simd {

// `in` holds dense rows of `count` values, and `out` becomes the weighted sum of those that the
// taps name, added to what it held if `accumulates`. A tap whose weight is 0 is skipped.
using BlendRoutine = void (*)(const float* in, std::span<const ResizeTaps::Tap> taps, int64_t count,
                              bool accumulates, float* out);

BlendRoutine BlendRoutineFor(Isa isa);

// The same for rows of f32 or u8 that lie `pitch` elements apart.
using PitchedBlendRoutine = void (*)(const void* in, std::span<const ResizeTaps::Tap> taps,
                                     int64_t pitch, int64_t count, float* out);
PitchedBlendRoutine PitchedBlendRoutineFor(Isa isa, ElementType type);

// The same with a weight for each value: `out` becomes the sum of the rows' products, finished.
struct WeightedRow {
  const float* values;
  const float* weights;
};
// Results that have the same weights. Each one's rows lie `in_step` values after the one's before,
// and the result itself `out_step` rows of `count` values, as does its residual.
struct WeighedRun {
  int64_t size;
  int64_t in_step;
  int64_t out_step;
};
using WeighRoutine = void (*)(std::span<const WeightedRow> rows, int64_t count, WeighedRun run,
                              const TileEpilogue& epilogue, float* out);
WeighRoutine WeighRoutineFor(Isa isa);

// Adds `rows` rows of `count` values to as many others.
using AddRowsRoutine = void (*)(const float* in, int64_t in_stride, int64_t rows, int64_t count,
                                float* out, int64_t out_stride);
AddRowsRoutine AddRowsRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_
