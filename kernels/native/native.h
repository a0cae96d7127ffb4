#ifndef INFER_KERNELS_NATIVE_NATIVE_H_
#define INFER_KERNELS_NATIVE_NATIVE_H_

#include "kernels/kernel.h"
#include "kernels/lowered_ops.h"

namespace infer {

// Of a softmax or a norm. A longer row could not be stopped soon enough, and its f32 sums would
// lose digits.
inline constexpr int64_t kLongestNativeRow = 1 << 22;

// Our own SIMD kernels, for `request.cpu`. They keep NaN and infinity as NumPy would, apart from
// those that `reorder_arithmetic` allows.
MadeKernel MakeNativeKernel(const KernelRequest& request);

// The one among them for an op that only moves elements, which gives the same bits on every CPU.
MadeKernel MakeNativeCopy(const KernelRequest& request);

// Whether the op can be an instruction of an ElementProgram.
bool FitsElementProgram(const Op& op, Facts in, ElementType result);

bool FitsViewResize(const lowered::ViewResize& op);

// Whether an f32 Conv or MatMul by constant weights would be faster as a Bf16Linear.
bool GainsFromBf16(const Op& op, Facts in, const Cpu& cpu, bool reorder_arithmetic);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_NATIVE_H_
