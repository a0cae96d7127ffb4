#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_

#include <cstddef>
#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// Each combines several lines of `count` narrow integers, element by element.
struct LineRoutines {
  // Into dwords: four lines of bytes, or two of i16.
  void (*interleave_bytes)(const std::byte* const* lines, int64_t count, float* dwords);
  void (*interleave_shorts)(const std::byte* const* lines, int64_t count, float* dwords);
  // The largest of one line or more, which are `stride` apart.
  void (*largest_u8)(const std::byte* first, int64_t lines, int64_t stride, int64_t count,
                     std::byte* out);
  void (*largest_i8)(const std::byte* first, int64_t lines, int64_t stride, int64_t count,
                     std::byte* out);
};

const LineRoutines& LineRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_
