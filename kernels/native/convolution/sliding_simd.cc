#include "kernels/native/convolution/sliding_simd.h"

#include <algorithm>
#include <limits>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/convolution/sliding_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/narrowing-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::PoolKind;

template <typename Access>
HWY_INLINE V StartOf(const TileEpilogue& epilogue, int64_t channel, Access access) {
  return epilogue.bias != nullptr ? access.Load(epilogue.bias + channel) : hn::Zero(kD);
}

// Clamps and stores neighbouring pixels, from `pixel` on.
template <int kCount, typename Access>
HWY_INLINE void StoreSums(const SlidingRow& row, int64_t pixel, int64_t channel, Access access,
                          const V (&sums)[kCount]) {
  const auto each = [&](float* out, auto store) INFER_LAMBDA {
    INFER_UNROLL for (int i = 0; i < kCount; ++i, out += row.out_pitch) {
      asm("" : "+r"(out));
      store(Clamp(sums[i], Splat(row.epilogue.low), Splat(row.epilogue.high)), out);
    }
  };
  float* first = row.out + pixel * row.out_pitch;
  if constexpr (kHasBf16) {
    if (row.to_bf16) {
      return each(first, [&](V x, float* out) INFER_LAMBDA {
        StoreBf16<1>({x}, access.lanes(), reinterpret_cast<uint16_t*>(out) + channel);
      });
    }
  }
  each(first + channel, [&](V x, float* out) INFER_LAMBDA { access.Store(x, out); });
}

// Where output `x` has its tap `tap` in the window's first row.
HWY_INLINE int64_t OffsetOf(const SlidingRow& row, int64_t x, int64_t tap) {
  return (x * row.width.stride - row.width.pad_begin + tap * row.width.dilation) * row.channels;
}

void DepthwisePixels(const SlidingRow& row, int64_t begin, int64_t end) {
  const int64_t padded = RoundUp(row.channels, kWeightPadding);
  for (int64_t x = begin; x < end; ++x) {
    const Taps taps = TapsWithin(row.width, x, 0, row.width.in);
    ForEachPart(row.count, [&](int64_t channel, auto access) INFER_LAMBDA {
      V sum = StartOf(row.epilogue, channel, access);
      const float* in = row.in + channel;
      for (int64_t y = 0; y < row.in_rows; in += row.StepAfter(y++)) {
        const float* weights = row.weights + y * row.width.size * padded + channel;
        for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
          sum = hn::MulAdd(access.Load(in + OffsetOf(row, x, tap)),
                           hn::LoadU(kD, weights + tap * padded), sum);
        }
      }
      if (row.epilogue.residual != nullptr)
        sum = hn::Add(
            sum, access.Load(row.epilogue.residual + x * row.epilogue.residual_stride + channel));
      StoreSums<1>(row, x, channel, access, {sum});
    });
  }
}

// Seven sums hide the latency of an FMA, and the widths of most feature maps are multiples of 7.
constexpr int kBlock = 7;

template <typename Access>
HWY_INLINE void FinishBlock(const SlidingRow& row, int64_t x, int64_t channel, Access access,
                            V (&sums)[kBlock]) {
  if (row.epilogue.residual != nullptr) {
    const float* residual = row.epilogue.residual + x * row.epilogue.residual_stride + channel;
    INFER_UNROLL for (int i = 0; i < kBlock; ++i) sums[i] =
        hn::Add(sums[i], access.Load(residual + i * row.epilogue.residual_stride));
  }
  StoreSums(row, x, channel, access, sums);
}

// kBlock neighbouring outputs of any window, which lies within the row for all of them.
void DepthwiseInside(const SlidingRow& shared, int64_t x) {
  const SlidingRow row = shared;
  const op::WindowAxis& width = row.width;
  const int64_t padded = RoundUp(row.channels, kWeightPadding);
  const int64_t pitch = width.stride * row.channels;
  ForEachPart(row.count, [&](int64_t channel, auto access) INFER_LAMBDA {
    V sums[kBlock];
    INFER_UNROLL for (V& sum : sums) sum = StartOf(row.epilogue, channel, access);
    const float* weights = row.weights + channel;
    // Where taps are as far apart as outputs, several share their inputs.
    const auto add = [&]<int kTaps>(const float* in) INFER_LAMBDA {
      V taps[kTaps];
      INFER_UNROLL for (int tap = 0; tap < kTaps; ++tap, weights += padded) taps[tap] =
          hn::LoadU(kD, weights);
      INFER_UNROLL for (int column = 0; column < kBlock + kTaps - 1; ++column, in += pitch) {
        asm("" : "+r"(in));
        const V value = access.Load(in);
        INFER_UNROLL for (int i = 0; i < kBlock; ++i) {
          const int tap = column - i;
          if (tap >= 0 && tap < kTaps) sums[i] = hn::MulAdd(value, taps[tap], sums[i]);
        }
      }
    };
    const float* line = row.in + channel;
    for (int64_t y = 0; y < row.in_rows; line += row.StepAfter(y++)) {
      constexpr int kTogether = 6;
      int64_t tap = 0;
      for (; width.stride == width.dilation && tap + kTogether <= width.size; tap += kTogether)
        add.template operator()<kTogether>(line + OffsetOf(row, x, tap));
      for (; tap < width.size; ++tap) add.template operator()<1>(line + OffsetOf(row, x, tap));
    }
    FinishBlock(row, x, channel, access, sums);
  });
}

void DepthwiseAny(const SlidingRow& row) {
  const op::WindowAxis& width = row.width;
  int64_t x = std::min(CeilDiv(width.pad_begin, width.stride), width.out);
  DepthwisePixels(row, 0, x);
  for (; x + kBlock <= width.out &&
         (x + kBlock - 1) * width.stride - width.pad_begin + width.extent() <= width.in;
       x += kBlock) {
    DepthwiseInside(row, x);
  }
  DepthwisePixels(row, x, width.out);
}

// kBlock neighbouring outputs, which load each input once. Only the kSize / 2 columns at either end
// may lie outside the input.
template <int kSize, int kStride>
HWY_INLINE void DepthwiseBlock(const SlidingRow& shared, int64_t x, int64_t first) {
  constexpr int kColumns = (kBlock - 1) * kStride + kSize;
  const SlidingRow row = shared;  // Stores cannot alias a copy.
  const int64_t channels = row.channels;
  const int64_t padded = RoundUp(channels, kWeightPadding);
  ForEachPart(row.count, [&](int64_t channel, auto access) INFER_LAMBDA {
    V sums[kBlock];
    const V start = StartOf(row.epilogue, channel, access);
    INFER_UNROLL for (V& sum : sums) sum = start;
    const float* weights = row.weights + channel;
    const float* line = row.in + first * channels + channel;
    for (int64_t y = 0; y < row.in_rows; line += row.StepAfter(y++)) {
      V taps[kSize];
      INFER_UNROLL for (int tap = 0; tap < kSize; ++tap, weights += padded) taps[tap] =
          hn::LoadU(kD, weights);
      const float* in = line;
      INFER_UNROLL for (int column = 0; column < kColumns; ++column, in += channels) {
        asm("" : "+r"(in));  // One pointer that walks, and not a spilled offset for each column.
        if (column < kSize / 2 && first + column < 0) continue;
        if (column >= kColumns - kSize / 2 && first + column >= row.width.in) continue;
        const V value = access.Load(in);
        INFER_UNROLL for (int i = 0; i < kBlock; ++i) {
          const int tap = column - i * kStride;
          if (tap >= 0 && tap < kSize) sums[i] = hn::MulAdd(value, taps[tap], sums[i]);
        }
      }
    }
    FinishBlock(row, x, channel, access, sums);
  });
}

template <int kSize, int kStride>
void Depthwise(const SlidingRow& row) {
  const op::WindowAxis& width = row.width;
  for (int64_t x = 0; x < width.out; x += kBlock) {
    // The last block overlaps the one before it, which is harmless unless it adds to its own
    // output.
    const int64_t at = row.epilogue.residual == nullptr ? std::min(x, width.out - kBlock) : x;
    const int64_t first = at * kStride - width.pad_begin;
    const int64_t end = first + (kBlock - 1) * int64_t{kStride} + kSize;
    if (at >= 0 && at + kBlock <= width.out && first >= -(kSize / 2) &&
        end <= width.in + kSize / 2) {
      DepthwiseBlock<kSize, kStride>(row, at, first);
    } else {
      DepthwisePixels(row, x, std::min(x + kBlock, width.out));
    }
  }
}

SlidingRoutine FindDepthwise(const op::WindowAxis& width) {
  if constexpr (kLanes > 1) {
    if (width.dilation == 1 && width.stride <= 2) {
      if (width.size == 3) return width.stride == 1 ? Depthwise<3, 1> : Depthwise<3, 2>;
      if (width.size == 5) return width.stride == 1 ? Depthwise<5, 1> : Depthwise<5, 2>;
      if (width.size == 7 && width.stride == 1) return Depthwise<7, 1>;
    }
  }
  return DepthwiseAny;
}

// Two rows of 3x3 windows share two of their four input rows and all their weights. That matters
// because three rows of a wide layer do not fit in the first-level cache.
template <int kWidth>
void DepthwisePair(const SlidingRow& shared, int64_t skipped) {
  const SlidingRow row = shared;
  const int64_t channels = row.channels;
  const int64_t padded = RoundUp(channels, kWeightPadding);
  const float* lines[4] = {};
  lines[skipped] = row.in;
  for (int64_t y = 1; y < row.in_rows; ++y)
    lines[skipped + y] = lines[skipped + y - 1] + row.StepAfter(y - 1);
  for (int64_t next = 0; next < row.width.out; next += kWidth) {
    const int64_t x = std::min(next, row.width.out - kWidth);
    const int64_t first = x - row.width.pad_begin;
    const bool has_first = first >= 0;
    const bool has_last = first + kWidth + 1 < row.width.in;
    ForEachVector(row.count, [&](int64_t channel, auto access) INFER_LAMBDA {
      V taps[3][3];
      const float* weights = row.weights + channel;
      INFER_UNROLL for (int i = 0; i < 9; ++i, weights += padded) taps[i / 3][i % 3] =
          hn::LoadU(kD, weights);
      V upper[kWidth];
      V lower[kWidth];
      const V start = StartOf(row.epilogue, channel, access);
      INFER_UNROLL for (int i = 0; i < kWidth; ++i) upper[i] = lower[i] = start;
      const auto add_row = [&]<int kY>() INFER_LAMBDA {
        const float* in = lines[kY] + first * channels + channel;
        INFER_UNROLL for (int column = 0; column < kWidth + 2; ++column, in += channels) {
          asm("" : "+r"(in));
          if ((column == 0 && !has_first) || (column == kWidth + 1 && !has_last)) continue;
          const V value = access.Load(in);
          INFER_UNROLL for (int i = 0; i < kWidth; ++i) {
            const int tap = column - i;
            if (tap < 0 || tap > 2) continue;
            if constexpr (kY < 3) upper[i] = hn::MulAdd(value, taps[kY][tap], upper[i]);
            if constexpr (kY > 0) lower[i] = hn::MulAdd(value, taps[kY - 1][tap], lower[i]);
          }
        }
      };

      if (lines[0] != nullptr) add_row.template operator()<0>();
      add_row.template operator()<1>();
      add_row.template operator()<2>();
      StoreSums(row, x, channel, access, upper);
      if (lines[3] != nullptr) add_row.template operator()<3>();
      StoreSums(row, x + row.width.out, channel, access, lower);
    });
  }
}

PairRoutine FindDepthwisePair(const op::WindowAxis& height, const op::WindowAxis& width) {
  // The sums and the weights take 23 registers.
  if constexpr (kLanes == 16) {
    const auto suits = [](const op::WindowAxis& axis) {
      return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad_begin <= 1 &&
             axis.out + 1 <= axis.pad_begin + axis.in;
    };
    if (suits(height) && suits(width) && width.out >= kBlock) return DepthwisePair<kBlock>;
  }
  return nullptr;
}

// Pools kCount neighbouring vectors of one pixel, whose chains of operations overlap.
template <bool kMax, int kCount, typename Access>
HWY_INLINE void PoolVectors(const SlidingRow& row, const float* in, int64_t taps, V scale,
                            Access access, float* out) {
  V results[kCount];
  INFER_UNROLL for (V& result : results) result =
      Splat(kMax ? -std::numeric_limits<float>::infinity() : 0);
  const int64_t step = row.width.dilation * row.channels;
  for (int64_t y = 0; y < row.in_rows; in += row.StepAfter(y++)) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      INFER_UNROLL for (int i = 0; i < kCount; ++i) {
        const V value = access.Load(in + tap * step + i * kLanes);
        results[i] = kMax ? Larger(results[i], value) : hn::Add(results[i], value);
      }
    }
  }
  INFER_UNROLL for (int i = 0; i < kCount; ++i)
      access.Store(kMax ? results[i] : hn::Mul(results[i], scale), out + i * kLanes);
}

template <PoolKind kKind>
void Pool(const SlidingRow& shared) {
  constexpr bool kMax = kKind == PoolKind::kMax;
  const SlidingRow row = shared;
  const op::WindowAxis& width = row.width;
  for (int64_t x = 0; x < width.out; ++x) {
    const Taps taps = TapsWithin(width, x, 0, width.in);
    const Taps counted = kKind == PoolKind::kAverageWithPad
                             ? TapsWithin(width, x, -width.pad_begin, width.in + width.pad_end)
                             : taps;
    const V scale = Splat(1 / static_cast<float>(row.counted_rows * counted.count()));
    const float* in = row.in + OffsetOf(row, x, taps.begin);
    float* out = row.out + x * row.out_pitch;
    int64_t channel = 0;
    for (; channel + 4 * kLanes <= row.channels; channel += 4 * kLanes) {
      PoolVectors<kMax, 4>(row, in + channel, taps.count(), scale, Whole(), out + channel);
    }
    ForEachPart(row.channels - channel, [&](int64_t i, auto access) INFER_LAMBDA {
      PoolVectors<kMax, 1>(row, in + channel + i, taps.count(), scale, access, out + channel + i);
    });
  }
}

SlidingRoutine FindPool(PoolKind kind) {
  using enum PoolKind;
  return kind == kMax ? Pool<kMax> : kind == kAverage ? Pool<kAverage> : Pool<kAverageWithPad>;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

SlidingRoutine DepthwiseRoutineFor(Isa isa, const op::WindowAxis& width) {
  return INFER_FOR_ISA(isa, FindDepthwise)(width);
}
PairRoutine DepthwisePairRoutineFor(Isa isa, const op::WindowAxis& height,
                                    const op::WindowAxis& width) {
  return INFER_FOR_ISA(isa, FindDepthwisePair)(height, width);
}

SlidingRoutine PoolRoutineFor(Isa isa, op::PoolKind kind) {
  return INFER_FOR_ISA(isa, FindPool)(kind);
}

}  // namespace infer::simd
#endif
