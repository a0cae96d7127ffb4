#include "kernels/native/simd/gemm.h"

#include <algorithm>
#include <utility>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/simd/gemm.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

constexpr int kGroupVectors = kGroup / kLanes;

// A tile's sums, one row of `b` and one value of `a` must fit in the registers.
constexpr int kTileGroups = kLanes == 16 ? 4 : 1;
constexpr int kRowGroups = kLanes > 1 ? kLanes / 2 : 1;
constexpr int TileRows(int groups) {
  if (kLanes == 16) return groups == 4 ? 6 : 8;
  if (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON) return 6;
  return kLanes == 4 ? 2 : 1;
}

struct Cursor {
  const char* next = nullptr;
  const char* end = nullptr;
  const Prefetch::Run* run = nullptr;
  int64_t bytes_per_step = 0;

  HWY_INLINE void Step() {
    if (next == nullptr) return;
    const char* stop = next + bytes_per_step;
    do {
      __builtin_prefetch(next, 0, 2);
      next += 64;
    } while (next < stop);
    if (HWY_UNLIKELY(next >= end)) {
      ++run;
      next = run->begin;
      end = run->end;
    }
  }
};

template <int kRows, int kGroups>
class Tile {
 public:
  // Computes `count` tiles, one below the other.
  static void Run(const Product& p, int64_t row, int64_t count, Cursor& shared) {
    Cursor cursor = shared;
    for (; count > 0; --count, row += kRows) {
      V sums[kRows][kVectors];
      Start(p, row, sums);
      Accumulate(p, row, cursor, sums);
      Store(p, row, sums);
    }
    shared = cursor;
  }

 private:
  static constexpr int kVectors = kGroups * kGroupVectors;

  // Calls body(vector, access) across the tile. Only the last group can be partly outside.
  template <typename Body>
  static HWY_INLINE void ForEachColumn(const Product& p, Body body) {
    INFER_UNROLL for (int v = 0; v < kVectors - kGroupVectors; ++v) body(v, Whole());
    INFER_UNROLL for (int v = kVectors - kGroupVectors; v < kVectors; ++v)
        body(v, Part(p.columns - v * kLanes));
  }

  static HWY_INLINE void Start(const Product& p, int64_t row, V (&sums)[kRows][kVectors]) {
    if (p.accumulates) {
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        const float* c = p.c + (row + r) * p.c_stride;
        ForEachColumn(
            p, [&](int v, auto access) INFER_LAMBDA { sums[r][v] = access.Load(c + v * kLanes); });
      }
      return;
    }
    const float* bias = p.finish.bias;
    ForEachColumn(p, [&](int v, auto access) INFER_LAMBDA {
      const V start = bias != nullptr ? access.Load(bias + v * kLanes) : hn::Zero(kD);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
    });
  }

  static HWY_INLINE void Accumulate(const Product& p, int64_t row, Cursor& cursor,
                                    V (&sums)[kRows][kVectors]) {
    const float* a[kRows];
    if (p.a_rows != nullptr) {
      INFER_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
    } else {
      INFER_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + (row + r) * p.a_stride;
    }
    const float* b = p.b;
    const int64_t b_stride = p.b_stride;
    const int64_t group_stride = p.b_group_stride;
    const auto step = [&](int64_t k) INFER_LAMBDA {
      V right[kVectors];
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        right[v] = hn::LoadU(kD, b + v / kGroupVectors * group_stride + v % kGroupVectors * kLanes);
      }
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        const V left = Splat(a[r][k]);
        INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
            hn::MulAdd(left, right[v], sums[r][v]);
      }
      b += b_stride;
      // Left to itself, GCC gives every address a counter of its own and runs out of registers.
      asm("" : "+r"(b));
    };
    constexpr int64_t kStep = Prefetch::kStepDepth;
    for (int64_t segment = 0; segment < p.segment_count; ++segment) {
      int64_t k = p.segments[segment];
      const int64_t end = k + p.depth;
      if constexpr (kLanes > 4 || HWY_TARGET == HWY_NEON) {
        for (; k + kStep <= end; k += kStep) {
          asm("" : "+r"(k));
          cursor.Step();
          INFER_UNROLL for (int i = 0; i < kStep; ++i) step(k + i);
        }
      }
      for (; k < end; ++k) {
        asm("" : "+r"(k));
        step(k);
      }
    }
  }

  static HWY_INLINE void Store(const Product& p, int64_t row, V (&sums)[kRows][kVectors]) {
    if (p.finish.residual != nullptr) {
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        const float* residual = p.finish.residual + (row + r) * p.finish.residual_stride;
        ForEachColumn(p, [&](int v, auto access) INFER_LAMBDA {
          sums[r][v] = hn::Add(sums[r][v], access.Load(residual + v * kLanes));
        });
      }
    }
    if (p.finish.clamps) {
      const V low = Splat(p.finish.low);
      const V high = Splat(p.finish.high);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        INFER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Clamp(sums[r][v], low, high);
      }
    }
    const int64_t stride = p.c_stride;
    float* c = p.c + row * stride;
    ForEachColumn(p, [&](int v, auto access) INFER_LAMBDA {
      INFER_UNROLL for (int r = 0; r < kRows; ++r)
          access.Store(sums[r][v], c + r * stride + v * kLanes);
    });
  }
};

using TileFunction = void (*)(const Product&, int64_t, int64_t, Cursor&);

// Shares the rows evenly between the fewest tiles, since a very short tile waits on its own sums.
template <int kGroups, int... kIndex>
void MultiplyStrip(const Product& p, Cursor& cursor,
                   std::integer_sequence<int, kIndex...> /*rows*/) {
  static constexpr TileFunction kTiles[] = {Tile<kIndex + 1, kGroups>::Run...};
  const auto rows = static_cast<uint32_t>(p.rows);
  const uint32_t tiles = (rows + TileRows(kGroups) - 1) / TileRows(kGroups);
  const uint32_t height = rows / tiles;
  const int64_t taller = rows % tiles;
  if (taller > 0) kTiles[height](p, 0, taller, cursor);
  kTiles[height - 1](p, taller * (height + 1), tiles - taller, cursor);
}

template <int kGroups = kTileGroups>
void Multiply(const Product& p, const Prefetch* prefetch) {
  if constexpr (kGroups > 1) {
    if (p.columns <= (kGroups - 1) * kGroup) return Multiply<kGroups - 1>(p, prefetch);
  }
  Cursor cursor;
  if (prefetch != nullptr) {
    cursor = {prefetch->runs[0].begin, prefetch->runs[0].end, prefetch->runs,
              prefetch->bytes_per_step};
  }
  MultiplyStrip<kGroups>(p, cursor, std::make_integer_sequence<int, TileRows(kGroups)>());
}

template <int... kIndex>
HWY_INLINE void MultiplyRowWith(const Product& whole,
                                std::integer_sequence<int, kIndex...> /*groups*/) {
  static constexpr TileFunction kTiles[] = {Tile<1, kIndex + 1>::Run...};
  Cursor cursor;
  int64_t groups = (whole.columns + kGroup - 1) / kGroup;
  if (groups <= kRowGroups) return kTiles[groups - 1](whole, 0, 1, cursor);
  Product p = whole;
  for (int64_t column = 0; groups > 0;) {
    // The last two tiles share what is left.
    const int64_t taken = groups >= 2 * int64_t{kRowGroups} ? kRowGroups
                          : groups > kRowGroups             ? (groups + 1) / 2
                                                            : groups;
    p.columns = std::min(taken * kGroup, whole.columns - column);
    p.c = whole.c + column;
    p.finish = whole.finish.At(0, column);
    kTiles[taken - 1](p, 0, 1, cursor);
    p.b += taken * p.b_group_stride;
    column += taken * kGroup;
    groups -= taken;
  }
}

void MultiplyRow(const Product& p) {
  MultiplyRowWith(p, std::make_integer_sequence<int, kRowGroups>());
}

void Dot(const Product& p) {
  const Finish& finish = p.finish;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* a = p.a + row * p.a_stride;
    for (int64_t column = 0; column < p.columns; ++column) {
      const float* b = p.b + column * p.b_stride;
      V sums[4] = {hn::Zero(kD), hn::Zero(kD), hn::Zero(kD), hn::Zero(kD)};
      int64_t k = 0;
      for (; k + 4 * kLanes <= p.depth; k += 4 * kLanes) {
        INFER_UNROLL for (int i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(hn::LoadU(kD, a + k + i * kLanes), hn::LoadU(kD, b + k + i * kLanes),
                               sums[i]);
        }
      }
      ForEachVector(p.depth - k, [&](int64_t i, auto access) INFER_LAMBDA {
        sums[0] = hn::MulAdd(access.Load(a + k + i), access.Load(b + k + i), sums[0]);
      });
      float sum = SumOf(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
      if (finish.bias != nullptr) sum += finish.bias[column];
      if (finish.residual != nullptr) sum += finish.residual[row * finish.residual_stride + column];
      p.c[row * p.c_stride + column] =
          hn::GetLane(Clamp(Splat(sum), Splat(finish.low), Splat(finish.high)));
    }
  }
}

constexpr GemmRoutines kRoutines = {kLanes,     TileRows(kTileGroups), kTileGroups,
                                    Multiply<>, MultiplyRow,           Dot};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const GemmRoutines& GemmRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
