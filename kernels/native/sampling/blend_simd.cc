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

template <int kVectors, typename Access>
HWY_INLINE void WeighVectors(std::span<const WeightedRow> rows, int64_t at,
                             const TileEpilogue& epilogue, Access access, float* out) {
  const auto load = [&](const float* from, int v)
                        INFER_LAMBDA { return access.Load(from + at + v * kLanes); };
  V sums[kVectors];
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
      epilogue.bias != nullptr ? load(epilogue.bias, v) : hn::Zero(kD);
  for (const WeightedRow& row : rows) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(load(row.values, v), load(row.weights, v), sums[v]);
  }
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
    if (epilogue.residual != nullptr) sums[v] = hn::Add(sums[v], load(epilogue.residual, v));
    access.Store(Clamp(sums[v], Splat(epilogue.low), Splat(epilogue.high)), out + at + v * kLanes);
  }
}

void Weigh(std::span<const WeightedRow> rows, int64_t count, const TileEpilogue& epilogue,
           float* out) {
  constexpr int kWide = 4;
  int64_t at = 0;
  for (; at + kWide * kLanes <= count; at += kWide * kLanes)
    WeighVectors<kWide>(rows, at, epilogue, Whole(), out);
  for (; at < count; at += kLanes) WeighVectors<1>(rows, at, epilogue, Part(count - at), out);
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

WeighRoutine WeighRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Weigh); }
BlendRoutine BlendRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Blend); }

}  // namespace infer::simd
#endif
