#ifndef INFER_KERNELS_NATIVE_SIMD_FINISH_H_
#define INFER_KERNELS_NATIVE_SIMD_FINISH_H_

#include <cstdint>
#include <limits>

namespace infer::simd {

struct Ending;

// What a routine does to a sum before it stores it: clamp(sum + bias + residual). Pointers are to
// the first column, and for the residual the first row.
struct Finish {
  const float* bias = nullptr;
  const float* residual = nullptr;
  int64_t residual_stride = 0;
  bool clamps = false;  // If not, the bounds are infinite.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  // For narrow tiles only: if not null, it replaces all but the bias, and says where results go.
  const Ending* ending = nullptr;
  int64_t ending_column = 0;

  void Advance(int64_t columns) {
    ending_column += columns;
    if (bias != nullptr) bias += columns;
    if (residual != nullptr) residual += columns;
  }

  Finish At(int64_t row, int64_t column) const {
    Finish moved = *this;
    moved.ending_column += column;
    if (bias != nullptr) moved.bias += column;
    if (residual != nullptr) moved.residual += row * residual_stride + column;
    return moved;
  }
};

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SIMD_FINISH_H_
