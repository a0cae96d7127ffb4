#include "kernels/native/reduction/reduce_simd.h"

#include <algorithm>
#include <limits>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/reduction/reduce_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::ReduceKind;

// Sums start afresh after this many terms, so that their error grows slowly with their length.
constexpr int64_t kRunLength = 128;
constexpr int kWidth = 4;

template <ReduceKind kKind>
struct Reducer {
  static HWY_INLINE V Neutral() {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    return Splat(kKind == ReduceKind::kSum   ? 0
                 : kKind == ReduceKind::kMax ? -kInfinity
                                             : kInfinity);
  }
  static HWY_INLINE V Join(V a, V b) {
    return kKind == ReduceKind::kSum   ? hn::Add(a, b)
           : kKind == ReduceKind::kMax ? Larger(a, b)
                                       : Smaller(a, b);
  }
  static HWY_INLINE float Across(V x) {
    if constexpr (kKind == ReduceKind::kSum) return SumOf(x);
    if (!hn::AllTrue(kD, hn::Eq(x, x))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kKind == ReduceKind::kMax ? hn::MaxOfLanes(kD, x) : hn::MinOfLanes(kD, x));
  }

  template <int kCount, typename Access>
  static HWY_INLINE void Down(const float* in, int64_t rows, int64_t stride, Access access,
                              V (&totals)[kCount]) {
    INFER_UNROLL for (V& total : totals) total = Neutral();
    for (int64_t first = 0; first < rows; first += kRunLength) {
      V runs[kCount];
      INFER_UNROLL for (V& run : runs) run = Neutral();
      for (int64_t row = first; row < std::min(first + kRunLength, rows); ++row) {
        INFER_UNROLL for (int i = 0; i < kCount; ++i) runs[i] =
            Join(runs[i], access.Load(in + row * stride + i * kLanes));
      }
      INFER_UNROLL for (int i = 0; i < kCount; ++i) totals[i] = Join(totals[i], runs[i]);
    }
  }

  // A lane for each row.
  static void ShortRows(const float* in, int64_t rows, int64_t count, float divisor, float* out) {
    const hn::RebindToSigned<D> ints;
    for (int64_t row = 0; row < rows; row += kLanes) {
      const Part part(rows - row);
      const auto starts =
          hn::Mul(hn::Min(hn::Iota(ints, 0), hn::Set(ints, static_cast<int32_t>(part.lanes() - 1))),
                  hn::Set(ints, static_cast<int32_t>(count)));
      V total = Neutral();
      for (int64_t i = 0; i < count; ++i)
        total = Join(total, hn::GatherIndex(kD, in + row * count + i, starts));
      part.Store(Divide(total, Splat(divisor)), out + row);
    }
  }

  static void Rows(const float* in, int64_t rows, int64_t count, float divisor, float* out) {
    constexpr int64_t kStep = kWidth * kLanes;
    const int64_t whole = count / kStep * kStep;
    if (count <= 8) return ShortRows(in, rows, count, divisor, out);
    for (int64_t row = 0; row < rows; ++row, in += count) {
      V totals[kWidth];
      Down(in, count / kStep, kStep, Whole(), totals);
      V total = Join(Join(totals[0], totals[1]), Join(totals[2], totals[3]));
      ForEachVector(count - whole, [&](int64_t i, auto access) INFER_LAMBDA {
        total = Join(total, access.Else(access.Load(in + whole + i), Neutral()));
      });
      out[row] = Across(total) / divisor;
    }
  }

  static void Columns(const float* in, int64_t rows, int64_t count, int64_t stride, float divisor,
                      float* out) {
    int64_t column = 0;
    for (; column + kWidth * kLanes <= count; column += kWidth * kLanes) {
      V totals[kWidth];
      Down(in + column, rows, stride, Whole(), totals);
      INFER_UNROLL for (int i = 0; i < kWidth; ++i)
          hn::StoreU(Divide(totals[i], Splat(divisor)), kD, out + column + i * kLanes);
    }
    ForEachPart(count - column, [&](int64_t i, auto access) INFER_LAMBDA {
      V total[1];
      Down(in + column + i, rows, stride, access, total);
      access.Store(Divide(total[0], Splat(divisor)), out + column + i);
    });
  }
};

template <ReduceKind kKind>
// NOLINTNEXTLINE(google-readability-casting): it takes the template argument for a cast.
constexpr ReduceRoutines kRoutines = {Reducer<kKind>::Rows, Reducer<kKind>::Columns};

const ReduceRoutines* FindReduce(ReduceKind kind) {
  using enum ReduceKind;
  if (kind == kSum || kind == kMean) return &kRoutines<kSum>;
  return kind == kMax ? &kRoutines<kMax> : kind == kMin ? &kRoutines<kMin> : nullptr;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const ReduceRoutines* ReduceRoutinesFor(Isa isa, op::ReduceKind kind) {
  return INFER_FOR_ISA(isa, FindReduce)(kind);
}

}  // namespace infer::simd
#endif
