#include "kernels/native/product/widen_simd.h"

#include "kernels/native/simd/streams.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/product/widen_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = 16;
constexpr int kVectors = kWidth / kLanes;
// Rows whose sums are under way at once.
constexpr int kChains = kLanes >= 8 ? 4 : 1;

// Each reader calls `body(row, chain, vector, weights)` for a panel's rows, counted from `first`.
// It fetches ahead as one of kStreams, unless that is 0.
template <bool kF16>
struct Halves {
  template <int kStreams, typename Body>
  static HWY_INLINE void Read(const Packing& /*packing*/, const std::byte* panel, int64_t first,
                              int64_t rows, Body body) {
    const uint16_t* from = reinterpret_cast<const uint16_t*>(panel) + first * kWidth;
    const auto read = [&](int64_t row, int chain) INFER_LAMBDA {
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const uint16_t* bits = from + row * kWidth + v * kLanes;
        body(row, chain, v, kF16 ? LoadF16(bits) : LoadBf16(bits));
      }
    };
    int64_t row = 0;
    for (; row + kChains <= rows; row += kChains) {
      if constexpr (kStreams > 0) FetchAhead<kStreams, kChains * kWidth * 2>(from + row * kWidth);
      INFER_UNROLL for (int chain = 0; chain < kChains; ++chain) read(row + chain, chain);
    }
    for (; row < rows; ++row) read(row, 0);
  }
};

HWY_INLINE V LevelAt(const float* levels, Bits32 codes) {
#if HWY_TARGET == HWY_AVX3
  return hn::TableLookupLanes(hn::LoadU(kD, levels), hn::IndicesFromVec(kD, codes));
#elif HWY_TARGET == HWY_AVX2
  const auto within = hn::IndicesFromVec(kD, hn::And(codes, SplatBits(7)));
  return hn::IfNegativeThenElse(hn::BitCast(kD, hn::ShiftLeft<28>(codes)),
                                hn::TableLookupLanes(hn::LoadU(kD, levels + 8), within),
                                hn::TableLookupLanes(hn::LoadU(kD, levels), within));
#else
  return hn::GatherIndex(kD, levels, hn::BitCast(hn::RebindToSigned<D>(), codes));
#endif
}

template <int kBits, bool kLooksUp>
struct Codes {
  static constexpr int kDepth = 32 / kBits;

  template <int kStreams, typename Body>
  static HWY_INLINE void Read(const Packing& packing, const std::byte* panel, int64_t first,
                              int64_t rows, Body body) {
    const float* levels = kLooksUp ? LevelsOf(packing.book).data() : nullptr;
    const int64_t steps = packing.block_steps;
    const int64_t block_bytes = packing.Bytes(steps, kWidth);
    const std::byte* block = panel + first / kDepth / steps * block_bytes;
    for (int64_t row = 0, step = first / kDepth % steps; row < rows;
         block += block_bytes, step = 0) {
      const std::byte* reals = block + steps * kWidth * sizeof(uint32_t);
      V scales[kVectors];
      V zeros[kVectors];
      INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
        scales[v] = LoadReals(packing.reals, reals, v * kLanes);
        zeros[v] = packing.has_zeros ? LoadReals(packing.reals, reals, kWidth + v * kLanes)
                                     : Splat(1 << (kBits - 1));
      }
      for (; step < steps && row < rows; ++step, row += kDepth) {
        if constexpr (kStreams > 0) FetchAhead<kStreams, kWidth * 4>(block + step * kWidth * 4);
        INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
          Bits32 dwords = hn::LoadU(
              kBits32, reinterpret_cast<const uint32_t*>(block) + step * kWidth + v * kLanes);
          INFER_UNROLL for (int i = 0; i < kDepth; ++i, dwords = hn::ShiftRight<kBits>(dwords)) {
            const Bits32 codes =
                i + 1 < kDepth ? hn::And(dwords, SplatBits((1U << kBits) - 1)) : dwords;
            const V level =
                kLooksUp ? LevelAt(levels, codes)
                         : hn::Sub(hn::ConvertTo(kD, hn::BitCast(hn::RebindToSigned<D>(), codes)),
                                   zeros[v]);
            body(row + i, i % kChains, v, hn::Mul(level, scales[v]));
          }
        }
      }
    }
  }
};

template <typename Reader>
void Widen(const Packing& packing, const std::byte* panel, int64_t first, int64_t rows,
           float* out) {
  Reader::template Read<0>(packing, panel, first, rows,
                           [=](int64_t row, int /*chain*/, int v, V weights) INFER_LAMBDA {
                             hn::StoreU(weights, kD, out + row * kWidth + v * kLanes);
                           });
}

HWY_INLINE void StoreChains(const V (&sums)[kChains][kVectors], float* out) {
  INFER_UNROLL for (int v = 0; v < kVectors; ++v) {
    V sum = sums[0][v];
    INFER_UNROLL for (int chain = 1; chain < kChains; ++chain) sum = hn::Add(sum, sums[chain][v]);
    hn::StoreU(sum, kD, out + v * kLanes);
  }
}

template <typename Reader>
void MultiplyRow(const Packing& packing, const std::byte* panel, int64_t rows, const float* a,
                 float* out) {
  V sums[kChains][kVectors];
  INFER_UNROLL for (auto& chain : sums) { INFER_UNROLL for (V& sum : chain) sum = hn::Zero(kD); }
  Reader::template Read<1>(packing, panel, 0, rows,
                           [&](int64_t row, int chain, int v, V weights) INFER_LAMBDA {
                             sums[chain][v] = hn::MulAdd(Splat(a[row]), weights, sums[chain][v]);
                           });
  StoreChains(sums, out);
}

// The sums are taken in the same order as there.
template <bool kF16>
void MultiplyStreams(const std::byte* panel, int64_t apart, int64_t rows, const float* a,
                     float* out) {
  constexpr int64_t kRun = 8;
  V sums[kStreamsAtOnce][kChains][kVectors];
  for (auto& stream : sums) {
    for (auto& chain : stream) std::fill_n(chain, kVectors, hn::Zero(kD));
  }
  const auto read = [&](int stream, int64_t first, int64_t count) INFER_LAMBDA {
    V own[kChains][kVectors];
    INFER_UNROLL for (int i = 0; i < kChains * kVectors; ++i) own[i / kVectors][i % kVectors] =
        sums[stream][i / kVectors][i % kVectors];
    Halves<kF16>::template Read<kStreamsAtOnce>(
        {}, panel + stream * apart, first, count,
        [&](int64_t row, int chain, int v, V weights) INFER_LAMBDA {
          own[chain][v] = hn::MulAdd(Splat(a[first + row]), weights, own[chain][v]);
        });
    INFER_UNROLL for (int i = 0; i < kChains * kVectors; ++i)
        sums[stream][i / kVectors][i % kVectors] = own[i / kVectors][i % kVectors];
  };
  int64_t first = 0;
  for (; first + kRun <= rows; first += kRun) {
    _Pragma("GCC unroll 1") for (int stream = 0; stream < kStreamsAtOnce; ++stream)
        read(stream, first, kRun);
  }
  _Pragma("GCC unroll 1") for (int stream = 0; stream < kStreamsAtOnce; ++stream) {
    read(stream, first, rows - first);
    StoreChains(sums[stream], out + stream * kWidth);
  }
}

template <typename Reader>
constexpr WidenRoutines kRoutines = {Widen<Reader>, MultiplyRow<Reader>};
template <bool kF16>
constexpr WidenRoutines kRoutines<Halves<kF16>> = {
    Widen<Halves<kF16>>, MultiplyRow<Halves<kF16>>,
    CompactStreamsFor(kLanes) > 1 ? MultiplyStreams<kF16> : nullptr};

const WidenRoutines& FindWiden(const Packing& packing) {
  if (packing.book != op::Codebook::kIntegers) return kRoutines<Codes<4, true>>;
  switch (packing.element) {
    case Packing::Element::kF16:
      return kRoutines<Halves<true>>;
    case Packing::Element::kBf16:
      return kRoutines<Halves<false>>;
    case Packing::Element::kU2:
      return kRoutines<Codes<2, false>>;
    case Packing::Element::kU4:
      return kRoutines<Codes<4, false>>;
    default:
      return kRoutines<Codes<8, false>>;
  }
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const WidenRoutines& WidenRoutinesFor(Isa isa, const Packing& packing) {
  return INFER_FOR_ISA(isa, FindWiden)(packing);
}

}  // namespace infer::simd
#endif
