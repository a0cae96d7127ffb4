#include "kernels/native/small/narrow_simd.h"

#include <cstring>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/small/narrow_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3

// Each pair of lanes has one column's sums over the even and the odd depths. Of every four columns,
// `low` has the first two.
struct PairedSums {
  V low;
  V high;

  HWY_INLINE V Total() const {
    return hn::Add(V{_mm512_shuffle_ps(low.raw, high.raw, 0b10001000)},
                   V{_mm512_shuffle_ps(low.raw, high.raw, 0b11011101)});
  }
};

HWY_INLINE void MultiplyTile(const Product& p, int64_t row, const Part& columns) {
  const V zero = hn::Zero(kD);
  const V bias = hn::LoadU(kD, p.epilogue.bias);
  PairedSums sums[kNarrowRows];
  const float* a[kNarrowRows];
  INFER_UNROLL for (int r = 0; r < kNarrowRows; ++r) {
    sums[r] = {hn::InterleaveLower(kD, bias, zero), hn::InterleaveUpper(kD, bias, zero)};
    a[r] = p.a + (row + r) * p.a_stride;
  }
  const float* b = reinterpret_cast<const float*>(p.b.data);
  for (int64_t segment = 0; segment < p.segment_count; ++segment) {
    for (int64_t k = p.segments[segment], end = k + p.depth; k < end; k += 2, b += 2 * kGroup) {
      asm("" : "+r"(k));  // As in the micro-kernel.
      const V even = hn::LoadU(kD, b);
      const V odd = hn::LoadU(kD, b + kGroup);
      const V low = hn::InterleaveLower(kD, even, odd);
      const V high = hn::InterleaveUpper(kD, even, odd);
      INFER_UNROLL for (int r = 0; r < kNarrowRows; ++r) {
        double bits = 0;
        std::memcpy(&bits, a[r] + k, sizeof(bits));
        const V pair = hn::BitCast(kD, hn::Set(hn::Repartition<double, D>(), bits));
        sums[r] = {hn::MulAdd(pair, low, sums[r].low), hn::MulAdd(pair, high, sums[r].high)};
      }
    }
  }
  const TileEpilogue epilogue = p.epilogue;
  const int64_t stride = p.c_stride;
  float* c = p.c + row * stride;
  INFER_UNROLL for (int r = 0; r < kNarrowRows; ++r) {
    V sum = sums[r].Total();
    if (epilogue.residual != nullptr)
      sum = hn::Add(sum, columns.Load(epilogue.residual + (row + r) * epilogue.residual_stride));
    if (epilogue.clamps) sum = Clamp(sum, Splat(epilogue.low), Splat(epilogue.high));
    columns.Store(sum, c + r * stride);
  }
}

// The last tile goes over some rows again.
void MultiplyNarrow(const Product& p) {
  const Part columns(p.columns);
  for (int64_t row = 0; row < p.rows; row += kNarrowRows)
    MultiplyTile(p, std::min(row, p.rows - kNarrowRows), columns);
}

NarrowRoutine FindNarrow() { return MultiplyNarrow; }

#else

// Narrower vectors use each value twice as it is.
NarrowRoutine FindNarrow() { return nullptr; }

#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

NarrowRoutine NarrowRoutineFor(Isa isa, int64_t columns, int64_t depth) {
  return columns <= kGroup && depth % 2 == 0 && depth >= 8 ? INFER_FOR_ISA(isa, FindNarrow)()
                                                           : nullptr;
}

}  // namespace infer::simd
#endif
