#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_SIMD_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_SIMD_H_

#include <limits>

#include "ops/product/quantized.h"
#include "platform/cpu.h"

namespace infer::simd {

enum class Format : uint8_t {
  kNone,
  kF32,
  kBf16,     // Written only on an instruction set that has bf16 tiles.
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

template <typename Pointer>
struct Matrix {
  Format format = Format::kNone;
  Pointer data = nullptr;
  int64_t stride = 0;  // In elements.
  op::Grid grid;
};

// out = clamp(round(in) + residual). From bytes to integers with no residual or scales only
// the representation changes, so the two grids must stand for the same reals.
struct Conversion {
  int64_t rows = 1;
  int64_t columns = 0;
  Matrix<const void*> in;
  Matrix<void*> out;
  Matrix<const void*> residual;  // f32, bf16, bytes or none.
  // A sum stands for sum * in.grid.scale * scales[column] + bias[column]. The bias may be null.
  // Bytes may have such scales too.
  const float* scales = nullptr;
  const float* bias = nullptr;
  const op::Grid* rounding = nullptr;  // May be null.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  // From f32 to a grid: divides by the scale, where a multiplication could round a tie the other
  // way.
  bool divides = false;

  bool clamps() const {
    return low > -std::numeric_limits<float>::infinity() ||
           high < std::numeric_limits<float>::infinity();
  }
};

using ConvertRoutine = void (*)(const Conversion& conversion);
ConvertRoutine ConvertRoutineFor(Isa isa);

// A conversion as the constants that its vector code needs. A tile can apply one to its sums while
// they are in registers. Values are kept in steps of the next grid that they meet.
struct OutputStage {
  explicit OutputStage(const Conversion& conversion);

  Matrix<void*> out;
  Matrix<const void*> residual;
  const float* scales;
  const float* bias;
  bool rounds;
  bool clamps;
  float out_step;
  float real_factor;  // From reals to the first steps.
  float in_factor;    // From what is read to the first steps.
  float rounding_low = 0;
  float rounding_high = 0;
  float rounded_factor;   // From the first steps to the last.
  float residual_factor;  // From what is read to the last steps.
  float low;
  float high;
};

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_SIMD_H_
