#ifndef INFER_KERNELS_NATIVE_SMALL_NARROW_SIMD_H_
#define INFER_KERNELS_NATIVE_SMALL_NARROW_SIMD_H_

#include "kernels/native/product/gemm_simd.h"

namespace infer::simd {

// A product that is one vector wide loads a value for each multiplication, and so waits on its
// loads. This one loads two values at a time. It takes kNarrowRows rows or more, which have
// strides; its result is apart from its operands, and starts from a bias that is padded.
inline constexpr int64_t kNarrowRows = 8;
using NarrowRoutine = void (*)(const Product& product);

// Null where it would not gain.
NarrowRoutine NarrowRoutineFor(Isa isa, int64_t columns, int64_t depth);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SMALL_NARROW_SIMD_H_
