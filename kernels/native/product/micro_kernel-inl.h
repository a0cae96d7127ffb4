// The register tiles of a matrix product, for any arithmetic on dwords.
#if defined(INFER_KERNELS_NATIVE_PRODUCT_MICRO_KERNEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_PRODUCT_MICRO_KERNEL_INL_H_
#undef INFER_KERNELS_NATIVE_PRODUCT_MICRO_KERNEL_INL_H_
#else
#define INFER_KERNELS_NATIVE_PRODUCT_MICRO_KERNEL_INL_H_
#endif

#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/native/low_precision/convert-inl.h"
#include "kernels/native/product/block_tile-inl.h"
#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

inline constexpr int kGroupVectors = kGroup / kLanes;

// A tile is a whole number of these many vectors wide.
inline constexpr int kUnitVectors = kLanes >= 8 ? 1 : kGroupVectors;
inline constexpr int64_t kUnit = kUnitVectors * kLanes;

struct Cursor {
  const char* next = nullptr;
  const char* end = nullptr;
  const Prefetch::Run* run = nullptr;
  int64_t bytes_per_step = 0;

  HWY_INLINE void Step() {
    if (next == nullptr) return;
    __builtin_prefetch(next, 0, 2);
    if (HWY_UNLIKELY(bytes_per_step > 64)) {
      for (int64_t at = 64; at < bytes_per_step; at += 64) __builtin_prefetch(next + at, 0, 2);
    }
    next += bytes_per_step;
    if (HWY_UNLIKELY(next >= end)) {
      ++run;
      next = run->begin;
      end = run->end;
    }
  }
};

// For an arithmetic whose right side has a dword for each column.
struct DwordRightSide {
  static HWY_INLINE V LoadRight(const std::byte* group, int vector) {
    return hn::LoadU(kD, reinterpret_cast<const float*>(group) + vector * kLanes);
  }
};

// `Arithmetic::LoadRight` gives one vector of a group's step, as its Packing has it.
// `Arithmetic::Add(left, right, sum)` adds the products within each dword to `sum`, and needs
// `Arithmetic::kSpareRegisters` to do so. `Arithmetic::kSums` is the format of its sums for an
// OutputStage, or kNone if it takes none. On Arm it may have a `LoadLeft` in place of a broadcast,
// and an `AddBlock`.
template <typename Arithmetic, int kRows, int kVectors>
class MicroKernel {
 public:
  // Computes `count` tiles, one below the other.
  [[gnu::noinline]] static void Run(const Product& p, int64_t row, int64_t count, Cursor& shared) {
    Cursor cursor = shared;
    // Only AVX-512 masks for free.
    const bool whole = kLanes != 16 && p.columns == kVectors * kLanes;
    for (; count > 0; --count, row += kRows) {
      Registers<Sums> tile;
      Sums& sums = tile.vectors;
      HWY_LIKELY(whole) ? Start<true>(p, row, sums) : Start<false>(p, row, sums);
      if constexpr (requires { Arithmetic::kByChannel; }) {
        AccumulateByChannel(p, row, sums);
      } else {
        Accumulate(p, row, cursor, sums);
      }
      if constexpr (Arithmetic::kSums != Format::kNone) {
        if (p.epilogue.stage != nullptr) {
          End(p, row, whole, sums);
          continue;
        }
      }
      HWY_LIKELY(whole) ? Store<true>(p, row, sums) : Store<false>(p, row, sums);
    }
    shared = cursor;
  }

 private:
  using Sums = V[kRows][kVectors];

  static HWY_INLINE V LoadLeft(const float& dword) {
    if constexpr (requires { Arithmetic::LoadLeft; }) {
      return Arithmetic::LoadLeft(dword);
    } else {
      return Splat(dword);
    }
  }

  // Calls body(vector, access) across the tile. Only the last unit can be partly outside.
  template <bool kWhole, typename Body>
  static HWY_INLINE void ForEachColumn(const Product& p, Body body) {
    constexpr int kInside = kWhole ? kVectors : kVectors - kUnitVectors;
    INFER_UNROLL for (int v = 0; v < kInside; ++v) body(v, Whole());
    INFER_UNROLL for (int v = kInside; v < kVectors; ++v) body(v, Part(p.columns - v * kLanes));
  }

  template <bool kWhole>
  static HWY_INLINE void Start(const Product& p, int64_t row, Sums& sums) {
    if (p.accumulates) {
      const float* c = p.c + row * p.c_stride;
      INFER_UNROLL for (int r = 0; r < kRows; ++r, c += p.c_stride) {
        ForEachColumn<kWhole>(
            p, [&](int v, auto access) INFER_LAMBDA { sums[r][v] = access.Load(c + v * kLanes); });
      }
      return;
    }
    const float* bias = p.epilogue.bias;
    ForEachColumn<kWhole>(p, [&](int v, auto access) INFER_LAMBDA {
      V start = hn::Zero(kD);
      if (bias != nullptr) {
        start = access.Load(bias + v * kLanes);
        if constexpr (Arithmetic::kSums == Format::kSums)
          start =
              hn::BitCast(kD, hn::Mul(hn::BitCast(kInts, start), hn::Set(kInts, p.bias_factor)));
      }
      INFER_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
    });
  }

  static HWY_INLINE void Accumulate(const Product& p, int64_t row, Cursor& cursor, Sums& sums) {
    const float* a[kRows];
    if (p.a_rows != nullptr) {
      INFER_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
    } else {
      a[0] = p.a + row * p.a_stride;
      INFER_UNROLL for (int r = 1; r < kRows; ++r) a[r] = a[r - 1] + p.a_stride;
    }
#if HWY_TARGET == HWY_NEON
    if constexpr (kRows > 1 && requires { Arithmetic::AddBlock; })
      return AddInBlocks<Arithmetic>(p, a, [&]() INFER_LAMBDA { cursor.Step(); }, sums);
#endif
    const std::byte* b = p.b.data;
    const int64_t step_bytes = p.b.step_bytes;
    const int64_t group_bytes = p.b.group_bytes;
    const auto step = [&](int64_t k) INFER_LAMBDA {
      V right[kVectors];
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        right[v] = Arithmetic::LoadRight(b + v / kGroupVectors * group_bytes, v % kGroupVectors);
      }
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        const V left = LoadLeft(a[r][k]);
        INFER_UNROLL for (int v = 0; v < kVectors; ++v) Arithmetic::Add(left, right[v], sums[r][v]);
      }
      b += step_bytes;
      // Left to itself, GCC gives every address a counter of its own and runs out of registers.
      asm("" : "+r"(b));
    };
    constexpr int64_t kStep = Prefetch::kStepDepth;
    const int64_t* segment = p.segments;
    do {
      int64_t k = *segment;
      const int64_t end = k + p.depth;
      if constexpr (kLanes > 4 || HWY_TARGET == HWY_NEON) {
        for (const int64_t stop = k + (p.depth & -kStep); k < stop; k += kStep) {
          asm("" : "+r"(k));
          cursor.Step();
          INFER_UNROLL for (int i = 0; i < kStep; ++i) step(k + i);
        }
      }
      for (; k < end; ++k) {
        asm("" : "+r"(k));
        step(k);
      }
    } while (++segment != p.segments + p.segment_count);
  }

  // Each column has a dword of its own on the left side, as in a depthwise convolution.
  static HWY_INLINE void AccumulateByChannel(const Product& p, int64_t row, Sums& sums) {
    const float* a[kRows];
    INFER_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
    const std::byte* b = p.b.data;
    const int64_t* segment = p.segments;
    const int64_t group_bytes = p.b.group_bytes;
    const auto step = [&](int64_t offset) INFER_LAMBDA {
      V right[kVectors];
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        right[v] = Arithmetic::LoadRight(b + v / kGroupVectors * group_bytes, v % kGroupVectors);
      }
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        INFER_UNROLL for (int v = 0; v < kVectors; ++v)
            Arithmetic::Add(hn::LoadU(kD, a[r] + offset + v * kLanes), right[v], sums[r][v]);
      }
    };
    do {
      step(*segment);
      b += p.b.step_bytes;
    } while (++segment != p.segments + p.segment_count);
  }

  // Only the usual tiles have code of their own for this. It gives the same bits.
  static HWY_INLINE void End(const Product& p, int64_t row, bool whole, Sums& sums) {
    const TileEpilogue& epilogue = p.epilogue;
    if constexpr (kLanes >= 8 && kRows >= 4) {
      if (kLanes == 16 || whole) {
        constexpr bool kWhole = kLanes != 16;
        return Block<kRows, kVectors, kWhole>::template End<Arithmetic::kSums>(
            *epilogue.stage, row, epilogue.stage_column, p.columns, sums);
      }
    }
    float block[kRows][kVectors * kLanes];
    INFER_UNROLL for (int r = 0; r < kRows; ++r) {
      INFER_UNROLL for (int v = 0; v < kVectors; ++v)
          hn::StoreU(sums[r][v], kD, block[r] + v * kLanes);
    }
    EndArea(*epilogue.stage, {Arithmetic::kSums, block, kVectors * kLanes},
            {row, epilogue.stage_column, kRows, p.columns});
  }

  template <bool kWhole>
  static HWY_INLINE void Store(const Product& p, int64_t row, Sums& sums) {
    if (p.epilogue.residual != nullptr) {
      const float* residual = p.epilogue.residual + row * p.epilogue.residual_stride;
      INFER_UNROLL for (int r = 0; r < kRows; ++r, residual += p.epilogue.residual_stride) {
        ForEachColumn<kWhole>(p, [&](int v, auto access) INFER_LAMBDA {
          sums[r][v] = hn::Add(sums[r][v], access.Load(residual + v * kLanes));
        });
      }
    }
    if (p.epilogue.clamps) {
      Update(sums, [low = Splat(p.epilogue.low)](V sum) INFER_LAMBDA { return AtLeast(low, sum); });
      if (p.epilogue.high != std::numeric_limits<float>::infinity()) {
        Update(sums,
               [high = Splat(p.epilogue.high)](V sum) INFER_LAMBDA { return AtMost(high, sum); });
      }
    }
    const int64_t stride = p.c_stride;
    float* c = p.c + row * stride;
    INFER_UNROLL for (int r = 0; r < kRows; ++r, c += stride) {
      ForEachColumn<kWhole>(
          p, [&](int v, auto access) INFER_LAMBDA { access.Store(sums[r][v], c + v * kLanes); });
    }
  }
};

// Cuts products into tiles.
template <typename Arithmetic>
class Tiling {
 public:
  static constexpr MicroKernels Routines() {
    return {Rows(kBlockGroups * kGroupVectors), kBlockGroups,
            kWidest * kLanes - kBlockGroups * kGroup, Multiply<kWidest>, MultiplyRow};
  }

 private:
  using TileFunction = void (*)(const Product&, int64_t, int64_t, Cursor&);

  static constexpr int kBlockGroups = kLanes == 16 ? 4 : 1;
  // With eight lanes, half a group that is left over joins the last whole one.
  static constexpr int kWidest = kLanes == 8 ? 3 : kBlockGroups * kGroupVectors;
  static constexpr int kRowGroups = kLanes > 1 ? kLanes / 2 : 1;

  // A tile's sums, one row of `b` and one value of `a` must fit in the registers, and a pointer to
  // each of its rows too.
  static constexpr int Rows(int vectors) {
    constexpr int kRegisters = kLanes == 16 || HWY_TARGET == HWY_NEON ? 32 : 16;
    return std::clamp((kRegisters - 1 - Arithmetic::kSpareRegisters) / vectors - 1, 1, 8);
  }

  // Shares the rows evenly between the fewest tiles, since a very short tile waits on its own sums.
  template <int kVectors, int... kIndex>
  static HWY_INLINE void MultiplyStrip(const Product& p, Cursor& cursor,
                                       std::integer_sequence<int, kIndex...> /*rows*/) {
    static constexpr TileFunction kTiles[] = {
        MicroKernel<Arithmetic, kIndex + 1, kVectors>::Run...};
    constexpr uint32_t kMost = Rows(kVectors);
    const auto rows = static_cast<uint32_t>(p.rows);
    const uint32_t tiles = (rows + kMost - 1) / kMost;
    const uint32_t height = rows / tiles;
    const int64_t taller = rows % tiles;
    if (taller > 0) kTiles[height](p, 0, taller, cursor);
    kTiles[height - 1](p, taller * (height + 1), tiles - taller, cursor);
  }

  template <int kVectors>
  static void Multiply(const Product& p, const Prefetch* prefetch) {
    if constexpr (kVectors > kUnitVectors) {
      if (p.columns <= kVectors * kLanes - kUnit)
        return Multiply<kVectors - kUnitVectors>(p, prefetch);
    }
    Cursor cursor;
    if (prefetch != nullptr) {
      cursor = {prefetch->runs[0].begin, prefetch->runs[0].end, prefetch->runs,
                prefetch->bytes_per_step};
    }
    MultiplyStrip<kVectors>(p, cursor, std::make_integer_sequence<int, Rows(kVectors)>());
  }

  template <int... kIndex>
  static HWY_INLINE void MultiplyRowWith(const Product& whole,
                                         std::integer_sequence<int, kIndex...> /*units*/) {
    static constexpr TileFunction kTiles[] = {
        MicroKernel<Arithmetic, 1, (kIndex + 1) * kUnitVectors>::Run...};
    Cursor cursor;
    int64_t groups = (whole.columns + kGroup - 1) / kGroup;
    if (groups <= kRowGroups) return kTiles[(whole.columns - 1) / kUnit](whole, 0, 1, cursor);
    Product p = whole;
    for (int64_t column = 0; groups > 0;) {
      // The last two tiles share what is left.
      const int64_t taken = groups >= 2 * int64_t{kRowGroups} ? kRowGroups
                            : groups > kRowGroups             ? (groups + 1) / 2
                                                              : groups;
      p.columns = std::min(taken * kGroup, whole.columns - column);
      p.c = whole.c + column;
      p.epilogue = whole.epilogue.At(0, column);
      kTiles[(p.columns - 1) / kUnit](p, 0, 1, cursor);
      p.b = p.b.At(0, taken);
      column += taken * kGroup;
      groups -= taken;
    }
  }

  static void MultiplyRow(const Product& p) {
    MultiplyRowWith(p, std::make_integer_sequence<int, kRowGroups * kGroup / kUnit>());
  }
};

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
