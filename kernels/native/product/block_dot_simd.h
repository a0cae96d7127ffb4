#ifndef INFER_KERNELS_NATIVE_PRODUCT_BLOCK_DOT_SIMD_H_
#define INFER_KERNELS_NATIVE_PRODUCT_BLOCK_DOT_SIMD_H_

#include <cstddef>
#include <cstdint>

#include "kernels/native/product/tile_epilogue.h"
#include "kernels/packing.h"
#include "platform/cpu.h"

namespace infer::simd {

// Neighbours in a row of the left side, each rounded to a multiple of `scale`.
struct RoundedBlock {
  static constexpr int64_t kSize = 32;

  int8_t steps[kSize];  // From -127 to 127, in the order in which a column's codes are unpacked.
  float scale;
  // Their sum as reals, times minus the zero point if all the codes have the same, and else zero.
  float offset;
  float sum;
};

// c = epilogue(a @ panels), for panels of integer codes.
struct BlockProduct {
  const Packing* packing;
  const std::byte* panels;
  int64_t panel_bytes;
  const RoundedBlock* a;
  int64_t rows;
  int64_t blocks;  // In each row.
  int64_t columns;
  float* c;
  int64_t c_stride;
  TileEpilogue epilogue;
};

// A block's sum is exact, and the blocks are added in order. So a row's result does not depend on
// the other rows.
struct BlockDotRoutines {
  int64_t tile_rows;
  // The last block is filled with zeros.
  void (*round)(const Packing& packing, const float* row, int64_t count, RoundedBlock* blocks);
  void (*multiply)(const BlockProduct& product);
};

// Null unless the codes are integers of 4 or 8 bits, in blocks that are a multiple of the left
// side's, and the CPU multiplies vectors of bytes.
const BlockDotRoutines* BlockDotRoutinesFor(const Cpu& cpu, const Packing& packing);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_PRODUCT_BLOCK_DOT_SIMD_H_
