// Loads and stores between vectors of 32-bit lanes and arrays of narrower types.
#if defined(INFER_KERNELS_NATIVE_SIMD_NARROWING_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SIMD_NARROWING_INL_H_
#undef INFER_KERNELS_NATIVE_SIMD_NARROWING_INL_H_
#else
#define INFER_KERNELS_NATIVE_SIMD_NARROWING_INL_H_
#endif

#include <algorithm>
#include <cstring>

#include "kernels/native/simd/vectors-inl.h"
#include "ops/product/quantized.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

inline constexpr hn::RebindToSigned<D> kInts;
using Integers = hn::Vec<decltype(kInts)>;

// The targets with bf16 tiles: AVX-512 and NEON, if the CPU has the instructions, and plain
// arithmetic.
inline constexpr bool kHasBf16 = HWY_TARGET != HWY_SSE4 && HWY_TARGET != HWY_AVX2;

// NaN gives `low`.
HWY_INLINE V Saturate(V x, V low, V high) {
  return hn::Min(kX86 ? hn::Max(x, low) : hn::IfThenElse(hn::Gt(x, low), x, low), high);
}

// Only AVX-512 masks narrow types, so elsewhere a part goes through the stack.
template <typename T, typename Access>
HWY_INLINE Integers LoadWidened(const T* from, Access access) {
  const hn::Rebind<T, D> narrow;
  if constexpr (std::is_same_v<Access, Whole>) {
    return hn::PromoteTo(kInts, hn::LoadU(narrow, from));
  } else if constexpr (HWY_TARGET == HWY_AVX3) {
    return hn::PromoteTo(kInts, hn::MaskedLoad(hn::FirstN(narrow, access.lanes()), narrow, from));
  } else {
    T lanes[kLanes] = {};
    std::memcpy(lanes, from, access.lanes() * sizeof(T));
    return hn::PromoteTo(kInts, hn::LoadU(narrow, lanes));
  }
}

// Stores `count` lanes, or all if there are fewer.
template <typename Tag>
HWY_INLINE void StoreFirst(Tag d, hn::Vec<Tag> x, hn::TFromD<Tag>* to, int64_t count) {
  constexpr int64_t kAll = hn::MaxLanes(Tag());
  if constexpr (HWY_TARGET == HWY_AVX3) {
    hn::BlendedStore(x, hn::FirstN(d, std::min(count, kAll)), d, to);
  } else if (count >= kAll) {
    hn::StoreU(x, d, to);
  } else {
    hn::TFromD<Tag> lanes[kAll];
    hn::StoreU(x, d, lanes);
    std::memcpy(to, lanes, count * sizeof(*to));
  }
}

// Keeps the low bits.
template <typename T>
HWY_INLINE void StoreNarrowed(Integers bits, T* to, int64_t count) {
  const hn::Rebind<T, D> narrow;
  StoreFirst(narrow, hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<D>(), bits)), to,
             count);
}

// Rounds to the nearest, with halves to even. `count` ends within the last vector.
template <int kVectors>
HWY_INLINE void StoreBf16(const V (&x)[kVectors], int64_t count, uint16_t* to) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kVectors == 1) {
    const hn::Rebind<uint16_t, D> d;
    hn::Vec<decltype(d)> rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded.raw) : "v"(x[0].raw));
    return StoreFirst(d, rounded, to, count);
  }
  INFER_UNROLL for (int v = 0; v < kVectors; v += 2) {
    const hn::ScalableTag<uint16_t> d;
    hn::Vec<decltype(d)> both;
    asm("vcvtne2ps2bf16 %1, %2, %0"
        : "=v"(both.raw)
        : "v"(x[v].raw), "v"(x[std::min(v + 1, kVectors - 1)].raw));
    StoreFirst(d, both, to + v * kLanes, v + 2 < kVectors ? 2 * kLanes : count - v * kLanes);
  }
#else
  for (int v = 0; v < kVectors; ++v) {
    const hn::RebindToUnsigned<D> d;
    const V nan = hn::BitCast(kD, hn::Set(d, 0x7fc00000));
    const auto bits = hn::BitCast(d, hn::IfThenElse(hn::Eq(x[v], x[v]), x[v], nan));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(d, 0x7fff))));
    StoreNarrowed(hn::BitCast(kInts, rounded), to + v * kLanes, count - v * kLanes);
  }
#endif
}

// Writes steps from a grid's zero point as its bytes, within bounds that lie on the grid.
class ByteWriter {
 public:
  HWY_INLINE ByteWriter(const op::Grid& grid, float low, float high)
      : low_(low), high_(high), zero_(grid.zero), lowest_(grid.lowest()) {}

  // `count` ends within the last vector.
  template <int kVectors>
  HWY_INLINE void Store(const V (&x)[kVectors], int64_t count, uint8_t* to) const {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    // Four vectors are packed into one, so most steps are shared. NaN and what is too negative
    // become the lowest i32, which the packing saturates.
    static_assert(kVectors <= 4);
    const hn::ScalableTag<int16_t> shorts;
    const hn::ScalableTag<uint8_t> bytes;
    const auto whole = [&](int v) INFER_LAMBDA {
      return Nearest(AtMost(Splat(high_), x[std::min(v, kVectors - 1)]));
    };
    const auto pair = [&](int v) INFER_LAMBDA {
      return hn::SaturatedAdd(hn::Vec<decltype(shorts)>{PackShorts(whole(v), whole(v + 1))},
                              hn::Set(shorts, zero_ - lowest_))
          .raw;
    };
    const auto first = pair(0);
    hn::Vec<decltype(bytes)> packed = {PackBytes(first, kVectors > 2 ? pair(2) : first)};
    packed = hn::Max(packed, hn::Set(bytes, static_cast<int>(low_) + zero_ - lowest_));
    packed = hn::Xor(packed, hn::Set(bytes, -lowest_));
    if constexpr (kVectors > 2) {
      StoreFirst(bytes, packed, to, count);
    } else if constexpr (kVectors == 2) {
      StoreFirst(hn::Half<decltype(bytes)>(), hn::LowerHalf(packed), to, count);
    } else {
      // In place, the next load would wait for a wider store, though that part is masked off.
      StoreFirst(hn::Rebind<uint8_t, D>(), hn::LowerHalf(hn::LowerHalf(packed)), to, count);
    }
#else
    for (int v = 0; v < kVectors; ++v) {
      const Integers steps = hn::NearestInt(Saturate(x[v], Splat(low_), Splat(high_)));
      StoreNarrowed(hn::Add(steps, hn::Set(kInts, zero_)), to + v * kLanes, count - v * kLanes);
    }
#endif
  }

 private:
  // Packing works within 128-bit blocks, and PackBytes puts the dwords back in order.
#if HWY_TARGET == HWY_AVX3
  static HWY_INLINE __m512i Nearest(V x) { return _mm512_maskz_cvtps_epi32(0xffff, x.raw); }
  static HWY_INLINE __m512i PackShorts(__m512i a, __m512i b) { return _mm512_packs_epi32(a, b); }
  static HWY_INLINE __m512i PackBytes(__m512i a, __m512i b) {
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_maskz_permutexvar_epi32(0xffff, order, _mm512_packus_epi16(a, b));
  }
#elif HWY_TARGET == HWY_AVX2
  static HWY_INLINE __m256i Nearest(V x) { return _mm256_cvtps_epi32(x.raw); }
  static HWY_INLINE __m256i PackShorts(__m256i a, __m256i b) { return _mm256_packs_epi32(a, b); }
  static HWY_INLINE __m256i PackBytes(__m256i a, __m256i b) {
    return _mm256_permutevar8x32_epi32(_mm256_packus_epi16(a, b),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
#endif

  float low_;
  float high_;
  int zero_;
  int lowest_;
};

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
