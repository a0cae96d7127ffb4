#include "kernels/native/product/block_dot_simd.h"

#include <algorithm>
#include <cstring>

#include "kernels/native/simd/streams.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/product/block_dot_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const BlockDotRoutines* FindBlockDot(const Cpu& /*cpu*/, int /*bits*/) { return nullptr; }

#else

constexpr int64_t kWidth = 16;
constexpr int64_t kSize = RoundedBlock::kSize;
constexpr hn::RebindToSigned<D> kInts;
using Ints32 = hn::Vec<decltype(kInts)>;

// Each arithmetic adds to a dword of `sum` the products of four codes and four steps. A code of 8
// bits counts as itself less kShift.

#if HWY_TARGET != HWY_NEON

HWY_INLINE Bits32 AddPairs(Bits32 shorts) {
  Bits32 ints;
#if HWY_TARGET == HWY_SSE4
  ints.raw = _mm_madd_epi16(shorts.raw, _mm_set1_epi16(1));
#elif HWY_TARGET == HWY_AVX2
  ints.raw = _mm256_madd_epi16(shorts.raw, _mm256_set1_epi16(1));
#else
  ints.raw = _mm512_madd_epi16(shorts.raw, _mm512_set1_epi16(1));
#endif
  return ints;
}

// Of unsigned bytes and signed ones, in pairs.
HWY_INLINE Bits32 MultiplyBytes(Bits32 codes, Bits32 steps) {
#if HWY_TARGET == HWY_SSE4
  return {_mm_maddubs_epi16(codes.raw, steps.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_maddubs_epi16(codes.raw, steps.raw)};
#else
  return {_mm512_maddubs_epi16(codes.raw, steps.raw)};
#endif
}

// A block's 16 products of 15 and 127 just fit a short.
struct ShortSums {
  static constexpr int kShift = 0;
  static HWY_INLINE Bits32 First(Bits32 codes, Bits32 steps) { return MultiplyBytes(codes, steps); }
  static HWY_INLINE void Add(Bits32 codes, Bits32 steps, Bits32& sum) {
#if HWY_TARGET == HWY_SSE4
    sum.raw = _mm_add_epi16(sum.raw, MultiplyBytes(codes, steps).raw);
#else
    // GCC would do a block's multiplications first, and spill them.
    Bits32 products;
    asm volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(products.raw)
                 : "v"(codes.raw), "v"(steps.raw));
#endif
  }
  static HWY_INLINE Bits32 Total(Bits32 sum) { return AddPairs(sum); }
};

// Two products of 255 and 127 would not, so the steps take the signs of the codes.
struct SignedSums {
  static constexpr int kShift = 128;
  static HWY_INLINE Bits32 First(Bits32 codes, Bits32 steps) {
    const hn::Repartition<int8_t, D> bytes;
    const auto sizes = hn::Abs(hn::BitCast(bytes, codes));
#if HWY_TARGET == HWY_SSE4
    steps.raw = _mm_sign_epi8(steps.raw, codes.raw);
#elif HWY_TARGET == HWY_AVX2
    steps.raw = _mm256_sign_epi8(steps.raw, codes.raw);
#else
    steps.raw = _mm512_mask_sub_epi8(steps.raw, _mm512_movepi8_mask(codes.raw),
                                     _mm512_setzero_si512(), steps.raw);
#endif
    return AddPairs(MultiplyBytes(hn::BitCast(kBits32, sizes), steps));
  }
  static HWY_INLINE void Add(Bits32 codes, Bits32 steps, Bits32& sum) {
    sum = hn::Add(sum, First(codes, steps));
    asm volatile("" : "+v"(sum.raw));
  }
  static HWY_INLINE Bits32 Total(Bits32 sum) { return sum; }
};

#endif

#if HWY_TARGET != HWY_SSE4

template <int kBits>
struct DotSums {
  static constexpr int kShift = HWY_TARGET == HWY_NEON && kBits == 8 ? 128 : 0;
  static HWY_INLINE Bits32 First(Bits32 codes, Bits32 steps) {
    Bits32 sum = hn::Zero(kBits32);
    Add(codes, steps, sum);
    return sum;
  }
  static HWY_INLINE void Add(Bits32 codes, Bits32 steps, Bits32& sum) {
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(codes.raw), "v"(steps.raw));
#elif HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(codes.raw), "x"(steps.raw));
#else
    asm volatile(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
                 : "+w"(sum.raw)
                 : "w"(codes.raw), "w"(steps.raw));
#endif
  }
  static HWY_INLINE Bits32 Total(Bits32 sum) { return sum; }
};

#endif

template <int kBits, int kShift>
void Round(const Packing& packing, const float* row, int64_t count, RoundedBlock* blocks) {
  constexpr int kVectors = kSize / kLanes;
  const float zero = packing.has_zeros ? 0 : (1 << (kBits - 1)) - kShift;
  for (RoundedBlock* block = blocks; block < blocks + (count + kSize - 1) / kSize; ++block) {
    const int64_t first = (block - blocks) * kSize;
    const float* values = row + first;
    float padded[kSize];
    if (count - first < kSize) {
      std::fill(std::copy(values, row + count, padded), padded + kSize, 0.0F);
      values = padded;
    }
    V x[kVectors];
    V largest = hn::Zero(kD);
    V spoilt = hn::Zero(kD);  // NaN, unless every value is finite.
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      x[v] = hn::LoadU(kD, values + v * kLanes);
      largest = hn::Max(largest, hn::Abs(x[v]));
      spoilt = hn::MulAdd(x[v], hn::Zero(kD), spoilt);
    }
    // The floor keeps the factor finite.
    largest = hn::Max(hn::MaxOfLanes(kD, largest), Splat(0x1p-118F));
    const V factor = Divide(Splat(127), largest);
    V sum = spoilt;
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      const hn::Rebind<int8_t, D> bytes;
      const Ints32 steps = hn::NearestInt(hn::Mul(x[v], factor));
      sum = hn::Add(sum, hn::ConvertTo(kD, steps));
      hn::StoreU(hn::DemoteTo(bytes, steps), bytes, block->steps + v * kLanes);
    }
    block->scale = hn::GetLane(largest) / 127;
    block->sum = SumOf(sum) * block->scale;
    block->offset = block->sum * -zero;
  }
  // The low halves of a dword's bytes are its even codes.
  const hn::FixedTag<int8_t, 16> half;
  alignas(16) constexpr int8_t kOrder[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
  for (int64_t i = 0; kBits == 4 && i < (count + kSize - 1) / kSize * 2; ++i) {
    int8_t* steps = blocks[i / 2].steps + i % 2 * 16;
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(half, steps), hn::Load(half, kOrder)), half, steps);
  }
}

// The same columns of kStreams panels, which lie `apart` panels from each other.
template <typename Sums, int kBits, int kRows, int kVectors, int kStreams>
class Tile {
 public:
  static void Run(const BlockProduct& p, int64_t row, int64_t column, int64_t apart = 0) {
    const Packing packing = *p.packing;
    const int64_t parts = packing.block_steps / kSteps;
    const int64_t block_bytes = packing.Bytes(packing.block_steps, kWidth);
    const int64_t stride = p.blocks;
    const int64_t lane = column % kWidth;
    V totals[kStreams][kRows][kVectors];
    for (auto& tile : totals) {
      for (auto& line : tile) std::fill_n(line, kVectors, hn::Zero(kD));
    }
    const RoundedBlock* a = p.a + row * stride;
    const std::byte* block = p.panels + column / kWidth * p.panel_bytes;
    for (int64_t left = p.blocks; left > 0; left -= parts, block += block_bytes) {
      for (int64_t part = 0; part < std::min(parts, left); ++part, ++a) {
        _Pragma("GCC unroll 1") for (int stream = 0; stream < kStreams; ++stream) {
          const std::byte* start = block + stream * apart * p.panel_bytes;
          const std::byte* reals = start + parts * kPartBytes;
          // One more line stands for the scales.
          if constexpr (kRows == 1)
            FetchAhead<kStreams, kPartBytes + 64>(start + part * kPartBytes);
          V scales[kVectors];
          INFER_UNROLL for (int v = 0; v < kVectors; ++v) scales[v] =
              LoadReals(packing.reals, reals, lane + v * kLanes);
          if (packing.has_zeros)
            TakeZeros(packing.reals, reals, lane, scales, a, stride, totals[stream]);
          Bits32 sums[kRows][kVectors];
          Multiply(reinterpret_cast<const uint32_t*>(start + part * kPartBytes) + lane, a, stride,
                   sums);
          Scale(scales, a, stride, sums, totals[stream]);
        }
      }
    }
    for (int stream = 0; stream < kStreams; ++stream) {
      for (int r = 0; r < kRows; ++r)
        Finish(p, row + r, column + stream * apart * kWidth, totals[stream][r]);
    }
  }

 private:
  static constexpr int kSteps = kSize * kBits / 32;  // Dwords of a column, for one RoundedBlock.
  static constexpr int64_t kPartBytes = kSteps * kWidth * 4;

  static HWY_INLINE void Multiply(const uint32_t* codes, const RoundedBlock* a, int64_t stride,
                                  Bits32 (&sums)[kRows][kVectors]) {
    INFER_UNROLL for (int quad = 0; quad < kSize / 4; ++quad) {
      Bits32 bytes[kVectors];
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Bits32 dwords = hn::LoadU(kBits32, codes + quad * kBits / 8 * kWidth + v * kLanes);
        bytes[v] = kBits == 8 ? hn::Xor(dwords, SplatBits(Sums::kShift * 0x01010101U))
                              : hn::And(quad % 2 == 0 ? dwords : hn::ShiftRight<4>(dwords),
                                        SplatBits(0x0f0f0f0f));
      }
      INFER_UNROLL for (int r = 0; r < kRows; ++r) {
        uint32_t four = 0;
        std::memcpy(&four, a[r * stride].steps + quad * 4, sizeof(four));
        const Bits32 steps = SplatBits(four);
        INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
          if (quad == 0) {
            sums[r][v] = Sums::First(bytes[v], steps);
          } else {
            Sums::Add(bytes[v], steps, sums[r][v]);
          }
        }
      }
    }
  }

  static HWY_INLINE void TakeZeros(Packing::Element element, const std::byte* reals, int64_t lane,
                                   const V (&scales)[kVectors], const RoundedBlock* a,
                                   int64_t stride, V (&totals)[kRows][kVectors]) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
      const V zeros = LoadReals(element, reals, kWidth + lane + v * kLanes);
      const V factor = hn::Mul(hn::Sub(zeros, Splat(Sums::kShift)), scales[v]);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) totals[r][v] =
          hn::NegMulAdd(Splat(a[r * stride].sum), factor, totals[r][v]);
    }
  }

  static HWY_INLINE void Scale(const V (&scales)[kVectors], const RoundedBlock* a, int64_t stride,
                               const Bits32 (&sums)[kRows][kVectors],
                               V (&totals)[kRows][kVectors]) {
    INFER_UNROLL for (int r = 0; r < kRows; ++r) {
      const V scale = Splat(a[r * stride].scale);
      const V offset = Splat(a[r * stride].offset);
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const V sum = hn::ConvertTo(kD, hn::BitCast(kInts, Sums::Total(sums[r][v])));
        totals[r][v] = hn::MulAdd(hn::MulAdd(sum, scale, offset), scales[v], totals[r][v]);
      }
    }
  }

  static HWY_INLINE void Finish(const BlockProduct& p, int64_t row, int64_t column, const V* line) {
    const TileEpilogue epilogue = p.epilogue.At(row, column);
    float* out = p.c + row * p.c_stride + column;
    ForEachPart(std::min(p.columns - column, kVectors * kLanes),
                [&](int64_t i, auto access) INFER_LAMBDA {
                  V x = line[i / kLanes];
                  if (epilogue.bias != nullptr) x = hn::Add(x, access.Load(epilogue.bias + i));
                  if (epilogue.residual != nullptr)
                    x = hn::Add(x, access.Load(epilogue.residual + i));
                  access.Store(Clamp(x, Splat(epilogue.low), Splat(epilogue.high)), out + i);
                });
  }
};

// Eight sums are under way at once. Few registers make SSE4 keep to half of a panel.
constexpr int kTileVectors = HWY_TARGET == HWY_SSE4 ? 2 : kWidth / kLanes;
constexpr int kTileRows = HWY_TARGET == HWY_NEON ? 3 : 8 / kTileVectors;

template <typename Sums, int kBits>
void MultiplyPanels(const BlockProduct& p) {
  constexpr int kWhole = kWidth / kLanes;
  constexpr int kStreams = CompactStreamsFor(kLanes);
  int64_t column = 0;
  if (const int64_t apart = (p.columns + kWidth - 1) / kWidth / kStreams; p.rows == 1) {
    for (; column < apart * kWidth; column += kWidth)
      Tile<Sums, kBits, 1, kWhole, kStreams>::Run(p, 0, column, apart);
    column *= kStreams;
  }
  for (; column < p.columns; column += kWidth) {
    int64_t row = 0;
    for (; row + kTileRows <= p.rows; row += kTileRows) {
      for (int64_t at = column; at < std::min(column + kWidth, p.columns);
           at += kTileVectors * kLanes)
        Tile<Sums, kBits, kTileRows, kTileVectors, 1>::Run(p, row, at);
    }
    for (; row < p.rows; ++row) Tile<Sums, kBits, 1, kWhole, 1>::Run(p, row, column);
  }
}

template <typename Sums, int kBits>
constexpr BlockDotRoutines kBlockDot = {kTileRows, Round<kBits, Sums::kShift>,
                                        MultiplyPanels<Sums, kBits>};

const BlockDotRoutines* FindBlockDot([[maybe_unused]] const Cpu& cpu, int bits) {
#if HWY_TARGET != HWY_SSE4
  if (cpu.vnni) return bits == 4 ? &kBlockDot<DotSums<4>, 4> : &kBlockDot<DotSums<8>, 8>;
#endif
#if HWY_TARGET == HWY_NEON
  return nullptr;
#else
  return bits == 4 ? &kBlockDot<ShortSums, 4> : &kBlockDot<SignedSums, 8>;
#endif
}

#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const BlockDotRoutines* BlockDotRoutinesFor(const Cpu& cpu, const Packing& packing) {
  if (packing.block_steps == 0 || packing.book != op::Codebook::kIntegers || packing.bits() < 4 ||
      int64_t{packing.block_steps} * packing.depth % RoundedBlock::kSize != 0)
    return nullptr;
  return INFER_FOR_ISA(cpu.isa, FindBlockDot)(cpu, packing.bits());
}

}  // namespace infer::simd
#endif
