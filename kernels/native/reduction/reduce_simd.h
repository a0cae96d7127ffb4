#ifndef INFER_KERNELS_NATIVE_REDUCTION_REDUCE_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_REDUCE_SIMD_H_

#include <cstdint>

#include "ops/reduction/reduction.h"
#include "platform/cpu.h"

namespace infer::simd {

// Each divides its results by `divisor`, which makes a sum a mean.
struct ReduceRoutines {
  // One result for each of `rows` dense rows of `count` values.
  void (*rows)(const float* in, int64_t rows, int64_t count, float divisor, float* out);
  // One result for each of `count` columns, over `rows` rows that lie `stride` apart.
  void (*columns)(const float* in, int64_t rows, int64_t count, int64_t stride, float divisor,
                  float* out);
};

// Null for a product, which needs the range of an f64.
const ReduceRoutines* ReduceRoutinesFor(Isa isa, op::ReduceKind kind);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_REDUCE_SIMD_H_
