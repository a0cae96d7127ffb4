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

template <typename Access>
HWY_INLINE V LoadReals(const float* from, Access access) {
  return access.Load(from);
}
template <typename Access>
HWY_INLINE V LoadReals(const uint8_t* from, Access access) {
  uint8_t few[kLanes] = {};
  if (access.lanes() < kLanes) from = std::copy_n(from, access.lanes(), few) - access.lanes();
  const hn::Rebind<int32_t, D> ints;
  return hn::ConvertTo(kD, hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint8_t, D>(), from)));
}

template <int kVectors, typename T, typename Access>
HWY_INLINE void BlendVectors(const T* in, std::span<const ResizeTaps::Tap> taps, int64_t pitch,
                             bool accumulates, Access access, float* out) {
  V sums[kVectors];
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
      accumulates ? access.Load(out + v * kLanes) : hn::Zero(kD);
  for (const ResizeTaps::Tap& tap : taps) {
    if (tap.weight == 0) continue;
    const V weight = Splat(static_cast<float>(tap.weight));
    const T* row = in + tap.index * pitch;
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(weight, LoadReals(row + v * kLanes, access), sums[v]);
  }
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) access.Store(sums[v], out + v * kLanes);
}

template <typename T>
HWY_INLINE void BlendRows(const T* in, std::span<const ResizeTaps::Tap> taps, int64_t pitch,
                          int64_t count, bool accumulates, float* out) {
  constexpr int kWide = 8;
  int64_t at = 0;
  for (; at + kWide * kLanes <= count; at += kWide * kLanes) {
    BlendVectors<kWide>(in + at, taps, pitch, accumulates, Whole(), out + at);
  }
  ForEachVector(count - at, [&](int64_t i, auto access) INFER_LAMBDA {
    BlendVectors<1>(in + at + i, taps, pitch, accumulates, access, out + at + i);
  });
}

void Blend(const float* in, std::span<const ResizeTaps::Tap> taps, int64_t count, bool accumulates,
           float* out) {
  BlendRows(in, taps, count, count, accumulates, out);
}

void BlendReals(const void* in, std::span<const ResizeTaps::Tap> taps, int64_t pitch, int64_t count,
                float* out) {
  BlendRows(static_cast<const float*>(in), taps, pitch, count, /*accumulates=*/false, out);
}

void BlendBytes(const void* in, std::span<const ResizeTaps::Tap> taps, int64_t pitch, int64_t count,
                float* out) {
  BlendRows(static_cast<const uint8_t*>(in), taps, pitch, count, /*accumulates=*/false, out);
}

template <int kResults>
HWY_INLINE void WeighResults(std::span<const WeightedRow> rows, int64_t count, WeighedRun run,
                             int64_t first, const TileEpilogue& epilogue, float* out) {
  ForEachPart(count, [&](int64_t at, auto access) INFER_LAMBDA {
    V sums[kResults];
    INFER_UNROLL for (V& sum : sums) sum =
        epilogue.bias != nullptr ? access.Load(epilogue.bias + at) : hn::Zero(kD);
    for (const WeightedRow& row : rows) {
      const V weights = access.Load(row.weights + at);
      const float* values = row.values + first * run.in_step + at;
      INFER_UNROLL for (int i = 0; i < kResults; ++i) sums[i] =
          hn::MulAdd(access.Load(values + i * run.in_step), weights, sums[i]);
    }
    INFER_UNROLL for (int i = 0; i < kResults; ++i) {
      const int64_t row = (first + i) * run.out_step;
      if (epilogue.residual != nullptr)
        sums[i] =
            hn::Add(sums[i], access.Load(epilogue.residual + row * epilogue.residual_stride + at));
      access.Store(Clamp(sums[i], Splat(epilogue.low), Splat(epilogue.high)),
                   out + row * count + at);
    }
  });
}

void Weigh(std::span<const WeightedRow> rows, int64_t count, WeighedRun run,
           const TileEpilogue& shared, float* out) {
  constexpr int kTogether = 6;
  const TileEpilogue epilogue = shared;  // Stores cannot alias a copy.
  int64_t done = 0;
  for (; done + kTogether <= run.size; done += kTogether)
    WeighResults<kTogether>(rows, count, run, done, epilogue, out);
  for (; done < run.size; ++done) WeighResults<1>(rows, count, run, done, epilogue, out);
}

void AddRows(const float* in, int64_t in_stride, int64_t rows, int64_t count, float* out,
             int64_t out_stride) {
  for (; rows > 0; --rows, in += in_stride, out += out_stride) {
    ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
      access.Store(hn::Add(access.Load(out + i), access.Load(in + i)), out + i);
    });
  }
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

WeighRoutine WeighRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Weigh); }
AddRowsRoutine AddRowsRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, AddRows); }
BlendRoutine BlendRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Blend); }
PitchedBlendRoutine PitchedBlendRoutineFor(Isa isa, ElementType type) {
  return type == ElementType::kU8 ? INFER_FOR_ISA(isa, BlendBytes) : INFER_FOR_ISA(isa, BlendReals);
}

}  // namespace infer::simd
#endif
