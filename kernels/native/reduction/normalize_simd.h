#ifndef INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_

#include <cstdint>

#include "ops/reduction/normalization.h"
#include "platform/cpu.h"

namespace infer::simd {

// A mask hides a key by adding this or less, as the lowest f32 and minus infinity do. No score
// under 1e22 can make up for it.
inline constexpr float kHidingMask = -1e30F;

// Rows of attention scores, to be replaced by softmax(scale * row + mask) over each row's factor.
struct Scores {
  float* data;
  int64_t rows;
  int64_t count;
  int64_t stride;  // At least `count` rounded up to 16. What lies between rows is overwritten.
  float scale;
  const float* mask;  // May be null.
  int64_t mask_stride;
  bool nan_to_zero;
  float* factors;
  float cap = 0;  // As op::Attention has it.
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
  void (*scale_rows)(float* data, int64_t rows, int64_t count, int64_t stride,
                     const float* factors);
  // The keys up to the last that some row of a mask shows. A row that hides them all weighs them
  // all.
  int64_t (*keys_shown)(const float* mask, int64_t rows, int64_t count, int64_t stride);
  // Likewise, those before the first.
  int64_t (*keys_skipped)(const float* mask, int64_t rows, int64_t count, int64_t stride);
};

const NormalizeRoutines& NormalizeRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_NORMALIZE_SIMD_H_
