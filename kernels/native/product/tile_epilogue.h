#ifndef INFER_KERNELS_NATIVE_PRODUCT_TILE_EPILOGUE_H_
#define INFER_KERNELS_NATIVE_PRODUCT_TILE_EPILOGUE_H_

#include <cstdint>
#include <limits>

namespace infer::simd {

struct OutputStage;

// What a routine does to a sum before it stores it: clamp(sum + bias + residual). Pointers are to
// the first column, and for the residual the first row.
struct TileEpilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;
  int64_t residual_stride = 0;
  bool clamps = false;  // If not, the bounds are infinite.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  // For int8 and bf16 only: if not null, it replaces all but the bias, and says where results go.
  const OutputStage* stage = nullptr;
  int64_t stage_column = 0;

  void Advance(int64_t columns) {
    stage_column += columns;
    if (bias != nullptr) bias += columns;
    if (residual != nullptr) residual += columns;
  }

  TileEpilogue At(int64_t row, int64_t column) const {
    TileEpilogue moved = *this;
    moved.stage_column += column;
    if (bias != nullptr) moved.bias += column;
    if (residual != nullptr) moved.residual += row * residual_stride + column;
    return moved;
  }
};

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_PRODUCT_TILE_EPILOGUE_H_
