#include "kernels/native/attention/key_span_simd.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/elements.h"
#include "kernels/native/simd/streams.h"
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

// One key from each quarter of the span.
constexpr int kTogether = 4;
static_assert(kTogether == kStreamsAtOnce);
constexpr int64_t kKeysAhead = 4;  // Those being fetched, in each quarter.
constexpr int64_t kPitch = KeySpan::kMostKeys;

HWY_INLINE V LoadLine(const float* from) { return hn::LoadU(kD, from); }
HWY_INLINE V LoadLine(const uint16_t* from) { return LoadF16(from); }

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
HWY_INLINE void Score(const KeySpan& s, const KeySpan::Tile& tile, const int64_t (&keys)[kTogether],
                      float* scores) {
  V sums[kRows][kTogether];
  INFER_UNROLL for (auto& row : sums) { INFER_UNROLL for (V& sum : row) sum = hn::Zero(kD); }
  for (int64_t at = 0; at < s.depth; at += kLanes) {
    V q[kRows];
    INFER_UNROLL for (int r = 0; r < kRows; ++r) q[r] = hn::LoadU(kD, tile.q[r] + at);
    INFER_UNROLL for (int i = 0; i < kTogether; ++i) {
      const T* key = static_cast<const T*>(tile.k) + keys[i] * s.k_stride + at;
      __builtin_prefetch(key + kKeysAhead * s.k_stride);
      const V line = LoadLine(key);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][i] = hn::MulAdd(q[r], line, sums[r][i]);
    }
  }
  INFER_UNROLL for (int r = 0; r < kRows; ++r) {
    float four[kTogether];
    StoreSums(sums[r], four);
    INFER_UNROLL for (int i = 0; i < kTogether; ++i) scores[r * kPitch + keys[i]] = four[i];
  }
}

// Turns a row's scores into weights.
void Weigh(const KeySpan& s, const float* mask, float* scores, float* partial) {
  const V hidden = Splat(-std::numeric_limits<float>::infinity());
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
  partial[s.width + KeySpan::kLargest] = hn::GetLane(largest);
  partial[s.width + KeySpan::kTotal] = SumOf(total);
  std::fill_n(partial, s.width, 0.0F);
}

// Only the first `count` of the keys are new.
template <typename T, int kRows>
HWY_INLINE void AddValues(const KeySpan& s, const KeySpan::Tile& tile,
                          const int64_t (&keys)[kTogether], int64_t count, const float* weights) {
  V weight[kRows][kTogether];
  const T* lines[kTogether];
  INFER_UNROLL for (int i = 0; i < kTogether; ++i) {
    lines[i] = static_cast<const T*>(tile.v) + keys[i] * s.v_stride;
    INFER_UNROLL for (int r = 0; r < kRows; ++r) weight[r][i] =
        Splat(i < count ? weights[r * kPitch + keys[i]] : 0);
  }
  float* partial[kRows];
  std::copy_n(tile.partial, kRows, partial);
  for (int64_t at = 0, width = s.width; at < width; at += kLanes) {
    V sums[kRows];
    INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r] = hn::LoadU(kD, partial[r] + at);
    INFER_UNROLL for (int i = 0; i < kTogether; ++i) {
      __builtin_prefetch(lines[i] + kKeysAhead * s.v_stride + at);
      const V value = LoadLine(lines[i] + at);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r] =
          hn::MulAdd(weight[r][i], value, sums[r]);
    }
    INFER_UNROLL for (int r = 0; r < kRows; ++r) hn::StoreU(sums[r], kD, partial[r] + at);
  }
}

// Calls body(rows, tile, keys, count, scores). In the last step, a key may stand for a missing one.
template <typename Body>
HWY_INLINE void ForEachStep(const KeySpan& s, Body body) {
  const int64_t quarter = s.keys / kTogether;
  for (int64_t step = 0; step * kTogether < s.keys; ++step) {
    int64_t keys[kTogether];
    INFER_UNROLL for (int i = 0; i < kTogether; ++i) keys[i] =
        step < quarter ? step + i * quarter : std::min(step * kTogether + i, s.keys - 1);
    const int64_t count = s.keys - step * kTogether;
    for (int64_t index = 0; index < s.tile_count; ++index) {
      const KeySpan::Tile& tile = s.tiles[index];
      float* scores = s.scores + index * KeySpan::kMostRows * kPitch;
      static_assert(KeySpan::kMostRows == 3);
      if (tile.rows == 3) {
        body(std::integral_constant<int, 3>(), tile, keys, count, scores);
      } else if (tile.rows == 2) {
        body(std::integral_constant<int, 2>(), tile, keys, count, scores);
      } else {
        body(std::integral_constant<int, 1>(), tile, keys, count, scores);
      }
    }
  }
}

template <typename T>
void Attend(const KeySpan& s) {
  ForEachStep(s,
              [&](auto rows, const auto& tile, const auto& keys, int64_t /*count*/, float* scores)
                  INFER_LAMBDA { Score<T, decltype(rows)::value>(s, tile, keys, scores); });
  for (int64_t index = 0; index < s.tile_count; ++index) {
    const KeySpan::Tile& tile = s.tiles[index];
    for (int64_t r = 0; r < tile.rows; ++r)
      Weigh(s, tile.mask[r], s.scores + (index * KeySpan::kMostRows + r) * kPitch, tile.partial[r]);
  }
  ForEachStep(
      s, [&](auto rows, const auto& tile, const auto& keys, int64_t count, float* weights)
             INFER_LAMBDA { AddValues<T, decltype(rows)::value>(s, tile, keys, count, weights); });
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
constexpr KeySpanRoutines kKeySpan = {Attend<T>, Join};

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
