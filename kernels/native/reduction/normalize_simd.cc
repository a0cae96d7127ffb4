#include "kernels/native/reduction/normalize_simd.h"

#include <cmath>
#include <limits>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/reduction/normalize_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "hwy/contrib/math/math-inl.h"
#include "kernels/native/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

// It does not matter whether this keeps a NaN, since the sum will.
HWY_INLINE V LargestOf(const float* in, int64_t count) {
  V largest = Splat(-std::numeric_limits<float>::infinity());
  ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
    largest = hn::Max(largest, access.Else(access.Load(in + i), largest));
  });
  return hn::MaxOfLanes(kD, largest);
}

// Maps each x, which is finite and not negative or else NaN, to log(1 + x).
void TakeLogarithms(float* values, int64_t count) {
  ForEachPart(count, [&](int64_t i, auto access) INFER_LAMBDA {
    const V x = access.Load(values + i);
    access.Store(hn::IfThenElse(hn::Eq(x, x), hn::Log1p(kD, x), x), values + i);
  });
}

void LogSoftmax(const float* in, int64_t rows, int64_t count, float* out) {
  // Rows share a vector for their logarithms while they fit in the first-level cache.
  constexpr int64_t kMostRows = 16;
  const int64_t together = std::clamp<int64_t>(4096 / count, 1, kMostRows);
  for (int64_t some = 0; rows > 0; rows -= some, in += some * count, out += some * count) {
    some = std::min(rows, together);
    float terms[kMostRows];
    for (int64_t r = 0; r < some; ++r) terms[r] = hn::GetLane(LargestOf(in + r * count, count));
    for (int64_t r = 0; r < some; ++r) {
      const V largest = Splat(terms[r]);
      // The largest term is 1. Leaving it out of the sum keeps a small logarithm's digits.
      V sum = hn::Zero(kD);
      V ones = hn::Zero(kD);
      MapValues(in + r * count, count, out + r * count, [&](V x, auto access) INFER_LAMBDA {
        const V shifted = access.Else(hn::Sub(x, largest), Splat(-100));
        const auto top = hn::Eq(shifted, hn::Zero(kD));
        sum = hn::Add(sum, hn::IfThenZeroElse(top, ExpOfNegative(shifted)));
        ones = hn::Add(ones, hn::IfThenElseZero(top, Splat(1)));
        return shifted;
      });
      terms[r] = SumOf(sum) + (SumOf(ones) - 1);
    }
    TakeLogarithms(terms, some);
    for (int64_t r = 0; r < some; ++r) {
      const V term = Splat(terms[r]);
      MapValues(out + r * count, count, out + r * count,
                [&](V x, auto /*access*/) INFER_LAMBDA { return hn::Sub(x, term); });
    }
  }
}

void Softmax(const float* in, int64_t rows, int64_t count, bool log, float* out) {
  if (log) return LogSoftmax(in, rows, count, out);
  for (; rows > 0; --rows, in += count, out += count) {
    const V largest = LargestOf(in, count);
    V sum = hn::Zero(kD);
    MapValues(in, count, out, [&](V x, auto access) INFER_LAMBDA {
      const V e = ExpOfNegative(hn::Sub(x, largest));
      sum = hn::Add(sum, access.Else(e, hn::Zero(kD)));
      return e;
    });
    const V factor = Splat(1 / SumOf(sum));
    MapValues(out, count, out,
              [&](V x, auto /*access*/) INFER_LAMBDA { return hn::Mul(x, factor); });
  }
}

void SoftmaxColumns(const float* in, int64_t rows, int64_t count, int64_t stride, bool log,
                    float* out) {
  constexpr int64_t kMost = 256;
  alignas(64) float largest[kMost];
  alignas(64) float sums[kMost];
  alignas(64) float ones[kMost];  // As in LogSoftmax, the largest terms are summed apart.
  const auto each = [&](auto body) INFER_LAMBDA {
    for (int64_t at = 0; at < rows * stride; at += stride)
      ForEachPart(count, [&](int64_t i, auto access) INFER_LAMBDA { body(at + i, i, access); });
  };
  const auto load = [](const float* from) INFER_LAMBDA { return hn::Load(kD, from); };
  std::fill_n(largest, RoundUp(count, kLanes), -std::numeric_limits<float>::infinity());
  std::fill_n(sums, RoundUp(count, kLanes), 0);
  std::fill_n(ones, RoundUp(count, kLanes), 0);
  each([&](int64_t at, int64_t i, auto access) INFER_LAMBDA {
    hn::Store(hn::Max(load(largest + i), access.Load(in + at)), kD, largest + i);
  });
  each([&](int64_t at, int64_t i, auto access) INFER_LAMBDA {
    const V shifted = hn::Sub(access.Load(in + at), load(largest + i));
    const V e = ExpOfNegative(shifted);
    const auto top = hn::Eq(shifted, hn::Zero(kD));
    hn::Store(hn::Add(load(sums + i), hn::IfThenZeroElse(top, e)), kD, sums + i);
    hn::Store(hn::Add(load(ones + i), hn::IfThenElseZero(top, e)), kD, ones + i);
    access.Store(log ? shifted : e, out + at);
  });
  for (int64_t i = 0; i < count; ++i)
    sums[i] = log ? sums[i] + (ones[i] - 1) : 1 / (sums[i] + ones[i]);
  if (log) TakeLogarithms(sums, count);
  each([&](int64_t at, int64_t i, auto access) INFER_LAMBDA {
    const V x = access.Load(out + at);
    access.Store(log ? hn::Sub(x, load(sums + i)) : hn::Mul(x, load(sums + i)), out + at);
  });
}

// Each pass takes several rows, so that one row's sum across lanes is under way during the next's.
void SoftmaxScores(const Scores& s) {
  constexpr int64_t kRows = 8;
  const V lowest = Splat(-std::numeric_limits<float>::infinity());
  const V scale = Splat(s.cap != 0 ? s.cap : s.scale);
  const int64_t count = s.count;
  for (int64_t first = 0; first < s.rows; first += kRows) {
    const int64_t rows = std::min(kRows, s.rows - first);
    float totals[kRows];
    for (int64_t r = 0; r < rows; ++r) {
      float* row = s.data + (first + r) * s.stride;
      const float* mask = s.mask != nullptr ? s.mask + (first + r) * s.mask_stride : nullptr;
      for (int64_t i = 0; s.cap != 0 && i < count; i += kLanes)
        hn::StoreU(Tanh(hn::Mul(hn::LoadU(kD, row + i), Splat(s.scale))), kD, row + i);
      V largest = lowest;
      ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
        const V bias = mask != nullptr ? access.Load(mask + i) : hn::Zero(kD);
        const V x = access.Else(hn::MulAdd(access.Load(row + i), scale, bias), lowest);
        largest = hn::Max(largest, x);
        hn::StoreU(x, kD, row + i);
      });
      totals[r] = hn::GetLane(hn::MaxOfLanes(kD, largest));
    }
    for (int64_t r = 0; r < rows; ++r) {
      float* row = s.data + (first + r) * s.stride;
      const V largest = Splat(totals[r]);
      V sum = hn::Zero(kD);
      MapValues(row, RoundUp(count, kLanes), row, [&](V x, auto /*access*/) INFER_LAMBDA {
        const V e = ExpOfNegative(hn::Sub(x, largest));
        sum = hn::Add(sum, e);
        return e;
      });
      totals[r] = 1 / SumOf(sum);
    }
    for (int64_t r = 0; r < rows; ++r) {
      const bool clears = s.nan_to_zero && std::isnan(totals[r]);
      if (clears) std::fill_n(s.data + (first + r) * s.stride, count, 0.0F);
      s.factors[first + r] = clears ? 1 : totals[r];
    }
  }
}

void ScaleRows(float* data, int64_t rows, int64_t count, int64_t stride, const float* factors) {
  for (int64_t r = 0; r < rows; ++r, data += stride) {
    ForEachVector(count, [&, factor = Splat(factors[r])](int64_t i, auto access) INFER_LAMBDA {
      access.Store(hn::Mul(access.Load(data + i), factor), data + i);
    });
  }
}

int64_t KeysShown(const float* mask, int64_t rows, int64_t count, int64_t stride) {
  int64_t most = 0;
  for (; rows > 0 && most < count; rows = stride == 0 ? 0 : rows - 1, mask += stride) {
    int64_t end = count;
    while (end >= kLanes &&
           hn::AllTrue(kD, hn::Le(hn::LoadU(kD, mask + end - kLanes), Splat(kHidingMask))))
      end -= kLanes;
    while (end > 0 && mask[end - 1] <= kHidingMask) --end;
    most = end == 0 ? count : std::max(most, end);
  }
  return most;
}

int64_t KeysSkipped(const float* mask, int64_t rows, int64_t count, int64_t stride) {
  int64_t fewest = count;
  for (; rows > 0 && fewest > 0; rows = stride == 0 ? 0 : rows - 1, mask += stride) {
    int64_t first = 0;
    while (first + kLanes <= count &&
           hn::AllTrue(kD, hn::Le(hn::LoadU(kD, mask + first), Splat(kHidingMask))))
      first += kLanes;
    while (first < count && mask[first] <= kHidingMask) ++first;
    fewest = first == count ? 0 : std::min(fewest, first);
  }
  return fewest;
}

// The mean of term(x) over a row, with four sums under way at once.
template <typename Term>
HWY_INLINE float MeanOf(const float* in, int64_t count, Term term) {
  V sums[4] = {hn::Zero(kD), hn::Zero(kD), hn::Zero(kD), hn::Zero(kD)};
  int64_t at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    INFER_UNROLL for (int i = 0; i < 4; ++i) sums[i] =
        hn::Add(sums[i], term(hn::LoadU(kD, in + at + i * kLanes)));
  }
  ForEachVector(count - at, [&](int64_t i, auto access) INFER_LAMBDA {
    sums[0] = hn::Add(sums[0], access.Else(term(access.Load(in + at + i)), hn::Zero(kD)));
  });
  return SumOf(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))) /
         static_cast<float>(count);
}

void LayerNorm(const op::LayerNorm& op, const float* in, int64_t rows, int64_t count,
               const float* scale, const float* bias, float* out) {
  for (; rows > 0; --rows, in += count, out += count) {
    const V mean =
        Splat(op.subtract_mean ? MeanOf(in, count, [](V x) INFER_LAMBDA { return x; }) : 0);
    const float variance = MeanOf(
        in, count, [&](V x) INFER_LAMBDA { return hn::Mul(hn::Sub(x, mean), hn::Sub(x, mean)); });
    const V factor = Divide(Splat(1), hn::Sqrt(Splat(variance + op.epsilon)));
    ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
      V x = hn::Mul(hn::Sub(access.Load(in + i), mean), factor);
      if (scale != nullptr) x = hn::Mul(x, access.Load(scale + i));
      access.Store(bias != nullptr ? hn::Add(x, access.Load(bias + i)) : x, out + i);
    });
  }
}

constexpr NormalizeRoutines kRoutines = {Softmax,   LayerNorm, SoftmaxScores, SoftmaxColumns,
                                         ScaleRows, KeysShown, KeysSkipped};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const NormalizeRoutines& NormalizeRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
