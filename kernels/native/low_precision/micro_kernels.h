#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_

#include "kernels/native/product/gemm_simd.h"

// Tiles whose values are dwords of several int8, int16 or bf16, neighbours along the depth. The
// left side's dwords only pass through `float` pointers. Integer sums take no residual and no
// clamp, and their bias is an i32. Both kinds take an OutputStage.
namespace infer::simd {

// Four u8 by four i8. Null without VNNI.
const MicroKernels* Int8MicroKernelsFor(const Cpu& cpu);

// Two i16 by two i16. Unlike the instruction that multiplies bytes without VNNI, it cannot
// saturate.
const MicroKernels& Int16MicroKernelsFor(Isa isa);

// Two bf16 by two bf16, into f32. Null without the instruction.
const MicroKernels* Bf16MicroKernelsFor(const Cpu& cpu);

// For Isa::kScalar all three exist, in plain arithmetic, so that any CPU can test their callers.

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_
