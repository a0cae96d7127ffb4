#include "kernels/native/sampling/blend_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/sampling/blend_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

template <int kVectors, typename Access>
HWY_INLINE void BlendVectors(const float* in, std::span<const ResizeTaps::Tap> taps, int64_t pitch,
                             bool accumulates, Access access, float* out) {
  V sums[kVectors];
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
      accumulates ? access.Load(out + v * kLanes) : hn::Zero(kD);
  for (const ResizeTaps::Tap& tap : taps) {
    if (tap.weight == 0) continue;
    const V weight = Splat(static_cast<float>(tap.weight));
    const float* row = in + tap.index * pitch;
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(weight, access.Load(row + v * kLanes), sums[v]);
  }
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) access.Store(sums[v], out + v * kLanes);
}

void Blend(const float* in, std::span<const ResizeTaps::Tap> taps, int64_t count, bool accumulates,
           float* out) {
  constexpr int kWide = 8;
  int64_t at = 0;
  for (; at + kWide * kLanes <= count; at += kWide * kLanes) {
    BlendVectors<kWide>(in + at, taps, count, accumulates, Whole(), out + at);
  }
  ForEachVector(count - at, [&](int64_t i, auto access) INFER_LAMBDA {
    BlendVectors<1>(in + at + i, taps, count, accumulates, access, out + at + i);
  });
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

BlendRoutine BlendRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Blend); }

}  // namespace infer::simd
#endif
