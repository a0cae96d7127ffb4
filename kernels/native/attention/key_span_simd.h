#ifndef INFER_KERNELS_NATIVE_ATTENTION_KEY_SPAN_SIMD_H_
#define INFER_KERNELS_NATIVE_ATTENTION_KEY_SPAN_SIMD_H_

#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// A few queries that attend to one run of keys, whose lines are read where they lie.
struct KeySpan {
  static constexpr int64_t kMostKeys = 256;
  static constexpr int64_t kMostRows = 3;
  static constexpr int64_t kMostTiles = 16;

  // What a row gives: its values' sum with weights exp(score - largest), and then these two.
  static constexpr int64_t kLargest = 0;
  static constexpr int64_t kTotal = 1;
  static constexpr int64_t kExtras = 16;  // With padding to a cache line.

  // Queries with the same keys and values. All three pointers are to the first key's.
  struct Tile {
    int64_t rows;
    const float* q[kMostRows];
    float* partial[kMostRows];
    const float* mask[kMostRows];  // They may all be null.
    const void* k;
    const void* v;
  };

  // Each key is taken through all of them, so heads that lie side by side are read in order.
  const Tile* tiles = nullptr;
  int64_t tile_count = 0;
  float* scores = nullptr;  // Room for the most rows and keys of each tile.

  int64_t keys = 0;
  int64_t depth = 0;  // Both are whole vectors.
  int64_t width = 0;
  int64_t k_stride = 0;  // In elements, from one key to the next.
  int64_t v_stride = 0;
  float scale = 1;
  float cap = 0;
};

struct KeySpanRoutines {
  void (*attend)(const KeySpan& span);
  // Joins `count` partial results of one row, `stride` apart. One with a total of zero is not read.
  void (*join)(const float* partials, int64_t count, int64_t stride, int64_t width,
               bool nan_to_zero, float* out);
};

// For keys and values of f32 or of f16. Null for scalar code.
const KeySpanRoutines* KeySpanRoutinesFor(Isa isa, bool halves);

// Makes dense f32 of `count` lines of f16, `stride` apart.
using WidenLinesRoutine = void (*)(const uint16_t* lines, int64_t count, int64_t size,
                                   int64_t stride, float* out);
WidenLinesRoutine WidenLinesRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_ATTENTION_KEY_SPAN_SIMD_H_
