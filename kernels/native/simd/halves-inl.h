// Vectors of f16 and bf16, widened to f32 and rounded from it.
#if defined(INFER_KERNELS_NATIVE_SIMD_HALVES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SIMD_HALVES_INL_H_
#undef INFER_KERNELS_NATIVE_SIMD_HALVES_INL_H_
#else
#define INFER_KERNELS_NATIVE_SIMD_HALVES_INL_H_
#endif

#include "kernels/native/simd/vectors-inl.h"
#include "kernels/packing.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

inline constexpr hn::RebindToUnsigned<D> kBits32;
inline constexpr hn::Rebind<uint16_t, D> kBits16;
using Bits32 = hn::Vec<hn::RebindToUnsigned<D>>;

HWY_INLINE Bits32 SplatBits(uint32_t bits) { return hn::Set(kBits32, bits); }

HWY_INLINE void StoreLowHalves(Bits32 bits, uint16_t* to) {
  hn::StoreU(hn::TruncateTo(kBits16, bits), kBits16, to);
}

HWY_INLINE V LoadBf16(const uint16_t* from) {
  return hn::BitCast(kD, hn::ShiftLeft<16>(hn::PromoteTo(kBits32, hn::LoadU(kBits16, from))));
}

HWY_INLINE void StoreBf16(V x, uint16_t* to) {
  const Bits32 bits = hn::BitCast(kBits32, x);
  const Bits32 odd = hn::And(hn::ShiftRight<16>(bits), SplatBits(1));
  const Bits32 rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), SplatBits(0x7fff)));
  StoreLowHalves(hn::IfThenElse(hn::RebindMask(kBits32, hn::Eq(x, x)), rounded, SplatBits(0x7fc0)),
                 to);
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON

inline constexpr hn::Rebind<hwy::float16_t, D> kHalves;

HWY_INLINE V LoadF16(const uint16_t* from) {
  return hn::PromoteTo(kD, hn::BitCast(kHalves, hn::LoadU(kBits16, from)));
}

HWY_INLINE void StoreF16(V x, uint16_t* to) {
  hn::StoreU(hn::BitCast(kBits16, hn::DemoteTo(kHalves, x)), kBits16, to);
}

#else

// Highway's emulation knows no infinity and no NaN.
HWY_INLINE V LoadF16(const uint16_t* from) {
  const Bits32 bits = hn::PromoteTo(kBits32, hn::LoadU(kBits16, from));
  const Bits32 size = hn::And(bits, SplatBits(0x7fff));
  const V count = hn::ConvertTo(kD, hn::BitCast(hn::RebindToSigned<D>(), size));
  const V normal = hn::BitCast(kD, hn::Add(hn::ShiftLeft<13>(size), SplatBits(112U << 23)));
  const V special = hn::Or(normal, hn::BitCast(kD, SplatBits(0x7f800000)));
  const V magnitude = hn::IfThenElse(hn::Lt(count, Splat(0x400)), hn::Mul(count, Splat(0x1p-24F)),
                                     hn::IfThenElse(hn::Lt(count, Splat(0x7c00)), normal, special));
  return hn::Or(magnitude, hn::BitCast(kD, hn::ShiftLeft<16>(hn::Xor(bits, size))));
}

HWY_INLINE void StoreF16(V x, uint16_t* to) {
  const V size = hn::Abs(x);
  const Bits32 bits = hn::BitCast(kBits32, size);
  const auto where = [](auto mask) INFER_LAMBDA { return hn::RebindMask(kBits32, mask); };
  // The last bit of a half is worth as much as that of the smallest f16.
  const Bits32 tiny = hn::And(hn::BitCast(kBits32, hn::Add(size, Splat(0.5F))), SplatBits(0x7ff));
  const Bits32 odd = hn::And(hn::ShiftRight<13>(bits), SplatBits(1));
  Bits32 half = hn::ShiftRight<13>(hn::Sub(hn::Add(bits, odd), SplatBits((112U << 23) - 0xfff)));
  half = hn::IfThenElse(where(hn::Lt(size, Splat(0x1p-14F))), tiny, half);
  half = hn::IfThenElse(where(hn::Lt(size, Splat(65536))), half, SplatBits(0x7c00));
  half = hn::IfThenElse(where(hn::Eq(x, x)), half, SplatBits(0x7e00));
  StoreLowHalves(hn::Or(half, hn::ShiftRight<16>(hn::Xor(hn::BitCast(kBits32, x), bits))), to);
}

#endif

// A vector of a block's scales or zero points, from that index on.
HWY_INLINE V LoadReals(Packing::Element element, const std::byte* reals, int64_t index) {
  if (element == Packing::Element::kF32)
    return hn::LoadU(kD, reinterpret_cast<const float*>(reals) + index);
  const uint16_t* bits = reinterpret_cast<const uint16_t*>(reals) + index;
  return element == Packing::Element::kF16 ? LoadF16(bits) : LoadBf16(bits);
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
