#ifndef INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_

#include <cstdint>

#include "ops/reduction/normalization.h"
#include "platform/cpu.h"

namespace infer::simd {

// Rows of attention scores, to be replaced by softmax(scale * row + mask).
struct Scores {
  float* data;
  int64_t rows;
  int64_t count;
  int64_t stride;  // At least `count` rounded up to 16. What lies between rows is overwritten.
  float scale;
  const float* mask;  // May be null.
  int64_t mask_stride;
  bool nan_to_zero;
};

// Each works on `rows` dense rows of `count` values. `out` may be `in`.
struct NormalizeRoutines {
  void (*softmax)(const float* in, int64_t rows, int64_t count, bool log, float* out);
  // `scale` and `bias` are null or hold `count` values.
  void (*layer_norm)(const op::LayerNorm& op, const float* in, int64_t rows, int64_t count,
                     const float* scale, const float* bias, float* out);
  void (*attention)(const Scores& scores);
  // Down each of at most 256 columns, whose rows lie `stride` apart.
  void (*softmax_columns)(const float* in, int64_t rows, int64_t count, int64_t stride, bool log,
                          float* out);
};

const NormalizeRoutines& NormalizeRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_
