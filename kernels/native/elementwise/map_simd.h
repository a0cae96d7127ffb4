#ifndef INFER_KERNELS_NATIVE_ELEMENTWISE_MAP_SIMD_H_
#define INFER_KERNELS_NATIVE_ELEMENTWISE_MAP_SIMD_H_

#include <cstdint>

#include "ops/elementwise/elementwise.h"
#include "platform/cpu.h"

namespace infer::simd {

// Maps `rows` rows of `count` values, `stride` apart on both sides. `out` may be `in`.
using UnaryRoutine = void (*)(const op::Activation& function, const float* in, float* out,
                              int64_t count, int64_t rows, int64_t stride);

// One side of a binary op.
struct Operand {
  const float* data;
  int64_t row_stride;
  bool repeats;  // One value stands for the whole row. Only one side may say so.
};
// Fills `rows` dense rows of `count` values. `out` may be either operand.
using BinaryRoutine = void (*)(Operand a, Operand b, float* out, int64_t count, int64_t rows);

// Null for a function that has no routine.
UnaryRoutine UnaryRoutineFor(Isa isa, op::UnaryKind kind);
BinaryRoutine BinaryRoutineFor(Isa isa, op::BinaryKind kind);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_ELEMENTWISE_MAP_SIMD_H_
