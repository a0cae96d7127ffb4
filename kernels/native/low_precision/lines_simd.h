#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_

#include <cstddef>
#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// So that a sum of bytes fits 16 bits.
inline constexpr int64_t kMostAddedLines = 256;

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
  // The sums of such lines, whose bytes are first xor-ed with `flip`.
  void (*add_bytes)(const uint8_t* first, int64_t lines, int64_t stride, int64_t count, int flip,
                    uint16_t* sums);
  // The entries of a table of 256 for one line, which `out` may be.
  void (*look_up)(const uint8_t* table, const uint8_t* line, int64_t count, uint8_t* out);
};

const LineRoutines& LineRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_LINES_SIMD_H_
