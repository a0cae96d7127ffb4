#ifndef INFER_KERNELS_NATIVE_REDUCTION_LRN_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_LRN_SIMD_H_

#include <cstdint>

#include "ops/reduction/normalization.h"
#include "platform/cpu.h"

namespace infer::simd {

// Normalises `rows` dense rows of `count` values. `squares` has room for a row and the window's
// reach on both sides, and `out` may be `in`.
using LrnRoutine = void (*)(const op::Lrn& op, const float* in, int64_t rows, int64_t count,
                            float* squares, float* out);

// Null unless the power takes only square roots, as 0.5 and 0.75 do.
LrnRoutine LrnRoutineFor(Isa isa, float beta);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_LRN_SIMD_H_
