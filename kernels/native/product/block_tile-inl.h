// The sums of a tile, for Arm's instructions that multiply two rows by two columns over two dwords.
#if defined(INFER_KERNELS_NATIVE_PRODUCT_BLOCK_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_PRODUCT_BLOCK_TILE_INL_H_
#undef INFER_KERNELS_NATIVE_PRODUCT_BLOCK_TILE_INL_H_
#else
#define INFER_KERNELS_NATIVE_PRODUCT_BLOCK_TILE_INL_H_
#endif

#include <algorithm>
#include <span>

#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
#if HWY_TARGET == HWY_NEON

// For an arithmetic whose instruction takes its left side from the first lane.
struct FirstLaneLeftSide {
  static HWY_INLINE V LoadLeft(const float& dword) {
    V left;
    asm("ldr %s0, %1" : "=w"(left.raw) : "m"(dword));
    return left;
  }
};

// Adds a product to `sums`, one group wide. The weights stay in the panels that every other tile
// reads, and two steps are interleaved as they are loaded.
template <typename Arithmetic, int kRows, int kVectors, typename Fetch>
HWY_INLINE void AddInBlocks(const Product& p, const float* const (&a)[kRows], Fetch fetch,
                            V (&sums)[kRows][kVectors]) {
  static_assert(kVectors * kLanes == kGroup);
  constexpr int kPairs = (kRows + 1) / 2;
  // An odd last row is paired with itself.
  const auto second = [](int pair) { return std::min(2 * pair + 1, kRows - 1); };
  Registers<V[kPairs][kVectors][2]> tile;
  auto& blocks = tile.vectors;
  INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      blocks[pair][v][0] = hn::ConcatLowerLower(kD, sums[second(pair)][v], sums[2 * pair][v]);
      blocks[pair][v][1] = hn::ConcatUpperUpper(kD, sums[second(pair)][v], sums[2 * pair][v]);
    }
  }
  const std::byte* b = p.b.data;
  const int64_t step_bytes = p.b.step_bytes;
  const auto add = [&]<int kSteps>(int64_t k) INFER_LAMBDA {
    V left[kPairs];
    INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      const auto load = [&](int row) INFER_LAMBDA {
        return kSteps == 2 ? vld1_f32(a[row] + k) : vld1_lane_f32(a[row] + k, vdup_n_f32(0), 0);
      };
      left[pair] = V(vcombine_f32(load(2 * pair), load(second(pair))));
    }
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      const V first = Arithmetic::LoadRight(b, v);
      const V next = kSteps == 2 ? Arithmetic::LoadRight(b + step_bytes, v) : hn::Zero(kD);
      const V right[] = {hn::InterleaveLower(kD, first, next),
                         hn::InterleaveUpper(kD, first, next)};
      INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
        Arithmetic::AddBlock(left[pair], right[0], blocks[pair][v][0]);
        Arithmetic::AddBlock(left[pair], right[1], blocks[pair][v][1]);
      }
      // Otherwise all the loads come first, and their registers push sums out.
      asm volatile("" : "+r"(b));
    }
    b += kSteps * step_bytes;
  };
  for (const int64_t start : std::span(p.segments, p.segment_count)) {
    const int64_t end = start + p.depth;
    int64_t k = start;
    for (; k + Prefetch::kStepDepth <= end; k += Prefetch::kStepDepth) {
      fetch();
      INFER_UNROLL for (int i = 0; i < Prefetch::kStepDepth; i += 2)
          add.template operator()<2>(k + i);
    }
    for (; k < end; ++k) add.template operator()<1>(k);
  }
  INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[second(pair)][v] = hn::ConcatUpperUpper(kD, blocks[pair][v][1], blocks[pair][v][0]);
      sums[2 * pair][v] = hn::ConcatLowerLower(kD, blocks[pair][v][1], blocks[pair][v][0]);
    }
  }
}

#endif
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
