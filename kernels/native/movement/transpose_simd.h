#ifndef INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_
#define INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_

#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// out[column * out_stride + row] = in[row * in_stride + column].
using TransposeRoutine = void (*)(const float* in, int64_t in_stride, int64_t rows, int64_t columns,
                                  float* out, int64_t out_stride);

TransposeRoutine TransposeRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_
