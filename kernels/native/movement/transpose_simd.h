#ifndef INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_
#define INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_

#include <cstddef>
#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// out[column * out_stride + row] = in[row * in_stride + column].
using TransposeRoutine = void (*)(const float* in, int64_t in_stride, int64_t rows, int64_t columns,
                                  float* out, int64_t out_stride);

TransposeRoutine TransposeRoutineFor(Isa isa);

// The same for elements of one byte or two, with strides in bytes. Null for any other size.
using NarrowTransposeRoutine = void (*)(const std::byte* in, int64_t in_stride, int64_t rows,
                                        int64_t columns, std::byte* out, int64_t out_stride);
NarrowTransposeRoutine NarrowTransposeRoutineFor(Isa isa, int64_t bytes);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_MOVEMENT_TRANSPOSE_SIMD_H_
