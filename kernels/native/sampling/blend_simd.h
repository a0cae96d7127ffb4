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

// The same with a weight for each value: `out` becomes the sum of the rows' products, finished.
struct WeightedRow {
  const float* values;
  const float* weights;
};
using WeighRoutine = void (*)(std::span<const WeightedRow> rows, int64_t count,
                              const TileEpilogue& epilogue, float* out);
WeighRoutine WeighRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_
