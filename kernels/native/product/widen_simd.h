#ifndef INFER_KERNELS_NATIVE_PRODUCT_WIDEN_SIMD_H_
#define INFER_KERNELS_NATIVE_PRODUCT_WIDEN_SIMD_H_

#include <cstddef>
#include <cstdint>

#include "kernels/packing.h"
#include "platform/cpu.h"

namespace infer::simd {

// Both read `rows` rows of one compact panel, which are whole dwords of its codes.
struct WidenRoutines {
  // Writes them from row `first` on, as a panel of f32.
  void (*widen)(const Packing& packing, const std::byte* panel, int64_t first, int64_t rows,
                float* out);
  // Gives the 16 sums of their products with `a`, widening them in registers.
  void (*multiply_row)(const Packing& packing, const std::byte* panel, int64_t rows, const float* a,
                       float* sums);
  // The same for kStreamsAtOnce panels, so many bytes apart. Null where one is as fast.
  void (*multiply_streams)(const std::byte* panel, int64_t apart, int64_t rows, const float* a,
                           float* sums);
};
const WidenRoutines& WidenRoutinesFor(Isa isa, const Packing& packing);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_PRODUCT_WIDEN_SIMD_H_
