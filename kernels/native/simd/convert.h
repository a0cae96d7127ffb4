#ifndef INFER_KERNELS_NATIVE_SIMD_CONVERT_H_
#define INFER_KERNELS_NATIVE_SIMD_CONVERT_H_

#include <limits>

#include "ops/quantized.h"
#include "platform/isa.h"

namespace infer::simd {

enum class Format : uint8_t {
  kNone,
  kF32,
  kBf16,
  kByte,     // The u8 or i8 of a grid.
  kSums,     // i32, to be scaled and biased column by column. Only read.
  kRounded,  // The nearest real on a grid, as f32. Only written.
  kCentred,  // A grid's value less its zero point, as i16. Only written.
};

constexpr Format FormatOf(ElementType type) {
  return op::IsByte(type)             ? Format::kByte
         : type == ElementType::kBf16 ? Format::kBf16
                                      : Format::kF32;
}

// out = clamp(round(in) + residual), each in a format of its own. Strides count elements. From
// bytes to integers only the representation changes, so the two grids must stand for the same
// reals.
struct Conversion {
  static constexpr int64_t kMostSums = 64;  // In one row.

  int64_t rows = 1;
  int64_t columns = 0;

  const void* in = nullptr;
  int64_t in_stride = 0;
  op::Grid in_grid;
  const float* scales = nullptr;  // For kSums, both padded to whole vectors.
  const float* bias = nullptr;

  const op::Grid* rounding = nullptr;  // May be null. Ignored without a residual.
  const void* residual = nullptr;
  int64_t residual_stride = 0;
  op::Grid residual_grid;

  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  void* out = nullptr;
  int64_t out_stride = 0;
  op::Grid out_grid;
  // From f32 to bytes: divides by the scale, where a multiplication could round a tie the other
  // way.
  bool divides = false;
};

using ConvertRoutine = void (*)(const Conversion& conversion);

// Null for a combination that no kernel needs.
ConvertRoutine ConvertRoutineFor(Isa isa, Format in, Format residual, Format out);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SIMD_CONVERT_H_
