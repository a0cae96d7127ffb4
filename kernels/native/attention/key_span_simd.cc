#include "kernels/native/attention/key_span_simd.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/elements.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/attention/key_span_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/halves-inl.h"
#include "kernels/native/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

void WidenLines(const uint16_t* lines, int64_t count, int64_t size, int64_t stride, float* out) {
  for (; count > 0; --count, lines += stride, out += size) {
    int64_t i = 0;
    for (; i + kLanes <= size; i += kLanes) hn::StoreU(LoadF16(lines + i), kD, out + i);
    for (; i < size; ++i) out[i] = ToFloat(Float16{lines[i]});
  }
}

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const KeySpanRoutines* FindKeySpan(bool /*halves*/) { return nullptr; }

#else

constexpr int kTogether = 4;  // Keys, or vectors of a value.
constexpr int64_t kPitch = KeySpan::kMostKeys;

HWY_INLINE V LoadLine(const float* from) { return hn::LoadU(kD, from); }
HWY_INLINE V LoadLine(const uint16_t* from) { return LoadF16(from); }

// Into the second-level cache. It may lie past the operand.
template <typename T>
HWY_INLINE void Fetch(const T* base, int64_t offset, int64_t count) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(base) + offset * sizeof(T);
  for (uintptr_t at = start; at < start + count * sizeof(T); at += 64)
    __builtin_prefetch(reinterpret_cast<void*>(at), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

template <typename Tag>
HWY_INLINE void StoreFolded(Tag tag, hn::Vec<Tag> x, float* four) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(x, tag, four);
  } else {
    const hn::Half<Tag> half;
    StoreFolded(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)), four);
  }
}

// The sum of each vector's lanes.
HWY_INLINE void StoreSums(const V (&x)[kTogether], float* four) {
  const hn::Repartition<uint64_t, D> pairs;
  const auto fold = [&](V a, V b) INFER_LAMBDA {
    return hn::BitCast(pairs,
                       hn::Add(hn::InterleaveLower(kD, a, b), hn::InterleaveUpper(kD, a, b)));
  };
  const auto first = fold(x[0], x[1]);
  const auto second = fold(x[2], x[3]);
  StoreFolded(kD,
              hn::Add(hn::BitCast(kD, hn::InterleaveLower(pairs, first, second)),
                      hn::BitCast(kD, hn::InterleaveUpper(pairs, first, second))),
              four);
}

template <typename T, int kRows>
HWY_INLINE void Score(const KeySpan& s, float* scores) {
  constexpr int64_t kAhead = 16;
  const T* k = static_cast<const T*>(s.k);
  for (int64_t key = 0; key < s.keys; key += kTogether) {
    const T* lines[kTogether];
    V sums[kRows][kTogether];
    INFER_UNROLL for (int i = 0; i < kTogether; ++i) {
      lines[i] = k + std::min(key + i, s.keys - 1) * s.k_stride;
      Fetch(k, (key + i + kAhead) * s.k_stride, s.depth);
      Fetch(static_cast<const T*>(s.v), (key + i) * s.v_stride, s.width);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][i] = hn::Zero(kD);
    }
    for (int64_t at = 0; at < s.depth; at += kLanes) {
      V q[kRows];
      INFER_UNROLL for (int r = 0; r < kRows; ++r) q[r] = hn::LoadU(kD, s.q[r] + at);
      INFER_UNROLL for (int i = 0; i < kTogether; ++i) {
        const V line = LoadLine(lines[i] + at);
        INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][i] =
            hn::MulAdd(q[r], line, sums[r][i]);
      }
    }
    INFER_UNROLL for (int r = 0; r < kRows; ++r) StoreSums(sums[r], scores + r * kPitch + key);
  }
}

// Turns a row's scores into weights.
void Weigh(const KeySpan& s, int64_t row, float* scores) {
  const V hidden = Splat(-std::numeric_limits<float>::infinity());
  const float* mask = s.mask[row];
  // With this floor, a span that is all hidden weighs nothing.
  V largest = Splat(std::numeric_limits<float>::lowest());
  ForEachPart(s.keys, [&](int64_t i, auto access) INFER_LAMBDA {
    V x = hn::Mul(access.Load(scores + i), Splat(s.scale));
    if (s.cap != 0) x = hn::Mul(Tanh(x), Splat(s.cap));
    x = access.Else(mask != nullptr ? hn::Add(x, access.Load(mask + i)) : x, hidden);
    largest = hn::Max(largest, x);
    hn::StoreU(x, kD, scores + i);
  });
  largest = hn::MaxOfLanes(kD, largest);
  V total = hn::Zero(kD);
  for (int64_t i = 0; i < s.keys; i += kLanes) {
    const V weight = ExpOfNegative(hn::Sub(hn::LoadU(kD, scores + i), largest));
    total = hn::Add(total, weight);
    hn::StoreU(weight, kD, scores + i);
  }
  s.partial[row][s.width + KeySpan::kLargest] = hn::GetLane(largest);
  s.partial[row][s.width + KeySpan::kTotal] = SumOf(total);
}

template <typename T, int kRows, int kVectors>
HWY_INLINE void SumValues(const KeySpan& s, const float* weights, int64_t column) {
  V sums[kRows][kVectors];
  INFER_UNROLL for (auto& row : sums) { INFER_UNROLL for (V& sum : row) sum = hn::Zero(kD); }
  const T* values = static_cast<const T*>(s.v) + column;
  for (int64_t key = 0; key < s.keys; ++key) {
    Fetch(static_cast<const T*>(s.next_k), key * s.k_stride + column, kVectors * kLanes);
    V weight[kRows];
    INFER_UNROLL for (int r = 0; r < kRows; ++r) weight[r] = Splat(weights[r * kPitch + key]);
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      const V value = LoadLine(values + key * s.v_stride + v * kLanes);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
          hn::MulAdd(weight[r], value, sums[r][v]);
    }
  }
  INFER_UNROLL for (int r = 0; r < kRows; ++r) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(sums[r][v], kD, s.partial[r] + column + v * kLanes);
  }
}

template <typename T, int kRows>
void Attend(const KeySpan& s) {
  if constexpr (kRows > 1) {
    if (s.rows < kRows) return Attend<T, kRows - 1>(s);
  }
  alignas(64) float scores[kRows * kPitch];
  Score<T, kRows>(s, scores);
  for (int r = 0; r < kRows; ++r) Weigh(s, r, scores + r * kPitch);
  int64_t column = 0;
  for (; column + kTogether * kLanes <= s.width; column += kTogether * kLanes)
    SumValues<T, kRows, kTogether>(s, scores, column);
  for (; column < s.width; column += kLanes) SumValues<T, kRows, 1>(s, scores, column);
}

void Join(const float* partials, int64_t count, int64_t stride, int64_t width, bool nan_to_zero,
          float* out) {
  const float* const extras = partials + width;
  float largest = std::numeric_limits<float>::lowest();
  for (int64_t i = 0; i < count; ++i)
    largest = std::max(largest, extras[i * stride + KeySpan::kLargest]);
  std::fill_n(out, width, 0.0F);
  V total = hn::Zero(kD);
  for (int64_t i = 0; i < count; ++i) {
    const float own_total = extras[i * stride + KeySpan::kTotal];
    if (own_total == 0) continue;
    const V factor = ExpOfNegative(Splat(extras[i * stride + KeySpan::kLargest] - largest));
    total = hn::MulAdd(factor, Splat(own_total), total);
    for (int64_t at = 0; at < width; at += kLanes) {
      hn::StoreU(
          hn::MulAdd(factor, hn::LoadU(kD, partials + i * stride + at), hn::LoadU(kD, out + at)),
          kD, out + at);
    }
  }
  const bool clears = nan_to_zero && !(hn::GetLane(total) > 0);
  const V factor = Divide(Splat(1), total);
  for (int64_t at = 0; at < width; at += kLanes)
    hn::StoreU(clears ? hn::Zero(kD) : hn::Mul(hn::LoadU(kD, out + at), factor), kD, out + at);
}

template <typename T>
constexpr KeySpanRoutines kKeySpan = {Attend<T, KeySpan::kMostRows>, Join};

const KeySpanRoutines* FindKeySpan(bool halves) {
  return halves ? &kKeySpan<uint16_t> : &kKeySpan<float>;
}

#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const KeySpanRoutines* KeySpanRoutinesFor(Isa isa, bool halves) {
  return INFER_FOR_ISA(isa, FindKeySpan)(halves);
}

WidenLinesRoutine WidenLinesRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, WidenLines); }

}  // namespace infer::simd
#endif
