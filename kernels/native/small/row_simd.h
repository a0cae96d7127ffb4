#ifndef INFER_KERNELS_NATIVE_SMALL_ROW_SIMD_H_
#define INFER_KERNELS_NATIVE_SMALL_ROW_SIMD_H_

#include <cstdint>

#include "kernels/native/elementwise/map_simd.h"
#include "ops/elementwise/elementwise.h"
#include "platform/cpu.h"

namespace infer::simd {

// A dense layer, or a convolution at one place, for one row that is `taps` runs of `depth` values.
struct RowLayer {
  const float* panels = nullptr;
  const float* bias = nullptr;  // Padded to whole panels.
  int64_t columns = 0;
  int64_t room = 0;  // The values that it may write: the columns, or more.
  int64_t depth = 0;
  int64_t taps = 1;
  int64_t tap_stride = 0;
  op::Activation activation;  // One that RowRoutineApplies.
};

// out = activation(in @ panels + bias + residual). The residual may be null, and `column` is 0.
using RowRoutine = void (*)(const RowLayer& layer, const float* in, const float* residual,
                            float* out, int64_t column);
RowRoutine RowRoutineFor(Isa isa, int64_t columns);

// As UnaryRoutineFor, but with the tanh that a RowRoutine has.
UnaryRoutine QuickRoutineFor(Isa isa, op::UnaryKind kind);

// The usual functions never leave the registers.
constexpr bool RowRoutineApplies(op::UnaryKind kind) {
  using enum op::UnaryKind;
  return kind == kIdentity || kind == kClamp || kind == kLeakyRelu || kind == kElu ||
         kind == kSigmoid || kind == kTanh;
}

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SMALL_ROW_SIMD_H_
