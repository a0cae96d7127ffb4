#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_

#include "infer/element_type.h"
#include "kernels/native/product/gemm_simd.h"

// Tiles whose values are dwords of several int8, int16 or bf16, neighbours along the depth. The
// left side's dwords only pass through `float` pointers. Integer sums take no residual and no
// clamp, and their bias is an i32. Both kinds take an OutputStage.
namespace infer::simd {

// Four bytes by four i8. Null without VNNI or Arm's dot product.
const MicroKernels* Int8MicroKernelsFor(const Cpu& cpu);
// The bytes on their left side. Plain arithmetic follows Arm, so that any CPU tests its callers.
constexpr ElementType LeftBytesOf(Isa isa) {
  return isa == Isa::kNeon || isa == Isa::kScalar ? ElementType::kI8 : ElementType::kU8;
}

// Two i16 by two i16. Unlike the instruction that multiplies bytes without VNNI, it cannot
// saturate.
const MicroKernels& Int16MicroKernelsFor(Isa isa);

// For a depthwise convolution: a product whose left side has a dword for each column, at `a_rows`
// plus each segment, and is read in whole groups. It has a depth of 1 and any number of columns.
using ChannelRoutine = void (*)(const Product& product);
// `packing` is kInt16x2, or kInt8x4 where there are tiles for that.
ChannelRoutine ChannelRoutineFor(Isa isa, const Packing& packing);

// Two bf16 by two bf16, into f32. Null without the instruction.
const MicroKernels* Bf16MicroKernelsFor(const Cpu& cpu);

// For Isa::kScalar all three exist, in plain arithmetic, so that any CPU can test their callers.

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_MICRO_KERNELS_H_
