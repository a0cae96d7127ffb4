#ifndef INFER_KERNELS_NATIVE_ELEMENTWISE_LIBM_SIMD_H_
#define INFER_KERNELS_NATIVE_ELEMENTWISE_LIBM_SIMD_H_

#include <cstdint>

#include "kernels/native/elementwise/map_simd.h"

// The functions of the C library that are no activations. Each is within 5 ULP, or for a sine,
// cosine or tangent within that of 1.
namespace infer::simd {

// Null for any other.
UnaryRoutine LibmRoutineFor(Isa isa, op::UnaryKind kind);

// `out` may be either operand.
using PowerRoutine = void (*)(const float* bases, const float* exponents, float* out,
                              int64_t count);
PowerRoutine PowerRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_ELEMENTWISE_LIBM_SIMD_H_
