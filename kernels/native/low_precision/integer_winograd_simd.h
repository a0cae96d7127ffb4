#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_INTEGER_WINOGRAD_SIMD_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_INTEGER_WINOGRAD_SIMD_H_

#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// The transforms of F(2x2, 3x3) for one tile, which only add. `count` is a multiple of 16, and the
// values of one pixel or point follow those of the one before.
struct IntegerWinogradRoutines {
  // From 4x4 pixels to 16 points.
  void (*forward)(const int16_t* pixels, int64_t row_size, int64_t count, int16_t* points);
  // From the sums at 16 points to a quarter of those of 2x2 pixels. Sums may have wrapped.
  void (*back)(const int32_t* points, int64_t count, int32_t* pixels, int64_t row_size);
};

const IntegerWinogradRoutines& IntegerWinogradRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_INTEGER_WINOGRAD_SIMD_H_
