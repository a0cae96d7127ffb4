#ifndef INFER_KERNELS_NATIVE_PRODUCT_EPILOGUE_H_
#define INFER_KERNELS_NATIVE_PRODUCT_EPILOGUE_H_

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/product/tile_epilogue.h"

namespace infer {

// The bias, residual and activation of a MatMul or Conv. Routines apply a clamp while the sums are
// in registers; any other function is a second pass over what they have just stored.
class Epilogue {
 public:
  static constexpr int kBias = 2;
  static constexpr int kResidual = 3;
  // For Traits::in_place: each residual value is read before its place is written.
  static constexpr uint32_t kInPlace = 1U << kResidual;

  static bool Supports(Isa isa, const op::Activation& function) {
    return function.is_identity() || simd::UnaryRoutineFor(isa, function.kind) != nullptr;
  }

  Epilogue(Isa isa, const op::Activation& function, int64_t columns) : function_(function) {
    tile_.residual_stride = columns;
    if (function.kind == op::UnaryKind::kClamp) {
      tile_.clamps = true;
      tile_.low = function.alpha;
      tile_.high = function.beta;
    } else {
      second_pass_ = simd::UnaryRoutineFor(isa, function.kind);
    }
  }

  bool has_second_pass() const { return second_pass_ != nullptr; }

  simd::TileEpilogue TileAt(const Call& call, int64_t row, int64_t column) const {
    simd::TileEpilogue epilogue = tile_;
    epilogue.bias = call.in(kBias);
    epilogue.residual = call.in(kResidual);
    return epilogue.At(row, column);
  }

  void Activate(float* out, int64_t rows, int64_t columns, int64_t stride) const {
    if (second_pass_ == nullptr) return;
    if (columns == stride) {
      second_pass_(function_, out, out, rows * columns, 1, 0);
    } else {
      second_pass_(function_, out, out, columns, rows, stride);
    }
  }

 private:
  op::Activation function_;
  simd::TileEpilogue tile_;
  simd::UnaryRoutine second_pass_ = nullptr;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_PRODUCT_EPILOGUE_H_
