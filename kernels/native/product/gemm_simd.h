#ifndef INFER_KERNELS_NATIVE_PRODUCT_GEMM_SIMD_H_
#define INFER_KERNELS_NATIVE_PRODUCT_GEMM_SIMD_H_

#include <cstdint>

#include "kernels/native/product/tile_epilogue.h"
#include "kernels/packing.h"
#include "platform/cpu.h"

namespace infer::simd {

// Columns of the right side are read in groups of this many, so the last group must be padded.
inline constexpr int64_t kGroup = 16;

// Memory to bring into the second-level cache, a few lines at a time, while a product is computed.
struct Prefetch {
  struct Run {
    const char* begin;
    const char* end;
  };
  // A step is this many values of the inner dimension, for one tile.
  static constexpr int64_t kStepDepth = 4;
  static constexpr int kMostRuns = 12;

  Run runs[kMostRuns + 1];  // An empty one ends the list.
  int64_t bytes_per_step;
};

// c = epilogue(a @ b), where a row of `a` is one or more segments of `depth` values. Each element's
// sum is taken in order of depth, so it does not depend on how rows and columns are cut.
struct Product {
  static constexpr int64_t kOneSegment[] = {0};

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;

  const float* a = nullptr;
  int64_t a_stride = 0;
  const int64_t* a_rows = nullptr;        // If not null, each row's offset, in place of a stride.
  const int64_t* segments = kOneSegment;  // Offsets within a row.
  int64_t segment_count = 1;

  RightSide b;

  float* c = nullptr;
  int64_t c_stride = 0;
  bool accumulates = false;  // The sums start from c, and the bias is ignored.
  int32_t bias_factor = 0;   // Integer sums start from the bias times this.
  TileEpilogue epilogue;
};

struct MicroKernels {
  int64_t tile_rows;      // Of the widest tile.
  int64_t tile_groups;    // The most that `multiply` takes,
  int64_t spare_columns;  // and the columns that it takes beyond them.
  // `prefetch` may be null.
  void (*multiply)(const Product& product, const Prefetch* prefetch);
  // For one row and any number of columns.
  void (*multiply_row)(const Product& product);
};

const MicroKernels& F32MicroKernelsFor(Isa isa);

// For very few columns, one segment, and a `b` that holds each column as a row, `step_bytes` apart
// and with no padding. Its sums are taken lane by lane.
using DotRoutine = void (*)(const Product& product);
DotRoutine DotRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_PRODUCT_GEMM_SIMD_H_
