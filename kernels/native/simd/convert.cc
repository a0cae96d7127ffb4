#include "kernels/native/simd/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/simd/convert.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using enum Format;
constexpr hn::RebindToSigned<D> kInts;
using Integers = hn::Vec<decltype(kInts)>;

template <Format kFormat>
using Element = std::conditional_t<
    kFormat == kByte, uint8_t,
    std::conditional_t<kFormat == kBf16 || kFormat == kCentred, uint16_t, float>>;

// Narrow types have no masked access on most targets, so a last part goes through the stack.
template <typename T>
HWY_INLINE Integers LoadBits(const T* from, int64_t count) {
  if constexpr (sizeof(T) == 4) {
    return hn::BitCast(kInts, count == kLanes ? hn::LoadU(kD, from) : Part(count).Load(from));
  } else {
    const hn::Rebind<T, D> narrow;
    if (count == kLanes) return hn::PromoteTo(kInts, hn::LoadU(narrow, from));
    T lanes[kLanes] = {};
    std::memcpy(lanes, from, count * sizeof(T));
    return hn::PromoteTo(kInts, hn::LoadU(narrow, lanes));
  }
}

// Keeps the low bits.
template <typename T>
HWY_INLINE void StoreBits(Integers bits, T* to, int64_t count) {
  if constexpr (sizeof(T) == 4) {
    count == kLanes ? hn::StoreU(hn::BitCast(kD, bits), kD, to)
                    : Part(count).Store(hn::BitCast(kD, bits), to);
  } else {
    const hn::Rebind<T, D> narrow;
    const auto low = hn::TruncateTo(narrow, hn::BitCast(hn::RebindToUnsigned<D>(), bits));
    if (count == kLanes) return hn::StoreU(low, narrow, to);
    T lanes[kLanes];
    hn::StoreU(low, narrow, lanes);
    std::memcpy(to, lanes, count * sizeof(T));
  }
}

// Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
constexpr float kMagic = 12582912.0F;

// Works in steps of the grid, counted from its zero point.
class GridVectors {
 public:
  HWY_INLINE explicit GridVectors(const op::Grid& grid,
                                  float low = -std::numeric_limits<float>::infinity(),
                                  float high = std::numeric_limits<float>::infinity())
      : low_(Splat(Within(grid, std::min(low, high)))),
        high_(Splat(Within(grid, high))),
        zero_(hn::Set(kInts, grid.zero - grid.lowest())),
        flip_(hn::Set(kInts, -grid.lowest())) {}

  // An i8 with its top bit flipped is a u8 that is 128 larger, so one code serves both.
  HWY_INLINE Integers Steps(Integers byte) const { return hn::Sub(hn::Xor(byte, flip_), zero_); }

  // The nearest step, plus kMagic. NaN gives the lowest.
  HWY_INLINE V Nearest(V steps) const {
    const V above = kX86 ? hn::Max(steps, low_) : hn::IfThenElse(hn::Gt(steps, low_), steps, low_);
    return hn::Add(hn::Min(above, high_), Splat(kMagic));
  }

 private:
  static float Within(const op::Grid& grid, float bound) {
    return std::clamp(bound / grid.scale, static_cast<float>(grid.lowest() - grid.zero),
                      static_cast<float>(grid.highest() - grid.zero));
  }

  V low_;
  V high_;
  Integers zero_;
  Integers flip_;
};

// A byte's steps are left unscaled.
template <Format kFormat>
HWY_INLINE V NumberIn(Integers bits, const GridVectors& grid) {
  if constexpr (kFormat == kByte) return hn::ConvertTo(kD, grid.Steps(bits));
  if constexpr (kFormat == kSums) return hn::ConvertTo(kD, bits);
  return hn::BitCast(kD, kFormat == kBf16 ? hn::ShiftLeft<16>(bits) : bits);
}

HWY_INLINE Integers NearestBf16(V x) {
  const hn::RebindToUnsigned<D> d;
  const auto bits =
      hn::BitCast(d, hn::IfThenElse(hn::Eq(x, x), x, hn::BitCast(kD, hn::Set(d, 0x7fc00000))));
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  return hn::BitCast(kInts, hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(d, 0x7fff)))));
}

template <Format kIn, Format kResidual, Format kOut>
void Convert(const Conversion& shared) {
  constexpr bool kToGrid = kOut == kByte || kOut == kRounded || kOut == kCentred;
  const Conversion c = shared;  // Stores cannot alias a copy.
  const bool rounds = kResidual != kNone && c.rounding != nullptr;
  const GridVectors in_grid(c.in_grid);
  const GridVectors rounding(rounds ? *c.rounding : op::Grid());
  const GridVectors residual_grid(c.residual_grid);
  const GridVectors out_grid(c.out_grid, c.low, c.high);
  const bool clamps = !std::isinf(c.low) || !std::isinf(c.high) || c.low >= c.high;

  // Values are kept in steps of the next grid that they meet.
  const float out_step = kToGrid ? c.out_grid.scale : 1;
  const float first_step = rounds ? c.rounding->scale : out_step;
  const V in_factor = Splat((kIn == kByte ? c.in_grid.scale : 1) / first_step);
  const V rounded_factor = Splat(first_step / out_step);
  const V residual_factor = Splat((kResidual == kByte ? c.residual_grid.scale : 1) / out_step);
  const Integers zero = hn::Set(kInts, kOut == kByte ? c.out_grid.zero : 0);
  float scales[Conversion::kMostSums];
  float bias[Conversion::kMostSums];
  for (int64_t i = 0; kIn == kSums && i < c.columns; i += kLanes) {
    hn::StoreU(hn::Mul(hn::LoadU(kD, c.scales + i), in_factor), kD, scales + i);
    hn::StoreU(hn::Mul(hn::LoadU(kD, c.bias + i), in_factor), kD, bias + i);
  }

  const auto* in = static_cast<const Element<kIn>*>(c.in);
  const auto* residual = static_cast<const Element<kResidual>*>(c.residual);
  auto* out = static_cast<Element<kOut>*>(c.out);
  const auto convert = [&](int64_t i, int64_t count) INFER_LAMBDA {
    const Integers bits = LoadBits(in + i, count);
    if constexpr (kIn == kByte && kToGrid) return hn::Add(in_grid.Steps(bits), zero);
    V x = NumberIn<kIn>(bits, in_grid);
    if constexpr (kIn == kSums) {
      x = hn::MulAdd(x, hn::LoadU(kD, scales + i), hn::LoadU(kD, bias + i));
    } else if constexpr (kIn == kByte || kToGrid) {
      x = kOut == kByte && c.divides ? hn::Div(x, Splat(out_step)) : hn::Mul(x, in_factor);
    }
    if constexpr (kResidual != kNone) {
      if (rounds) x = hn::Mul(hn::Sub(rounding.Nearest(x), Splat(kMagic)), rounded_factor);
      x = hn::MulAdd(NumberIn<kResidual>(LoadBits(residual + i, count), residual_grid),
                     residual_factor, x);
    }
    if constexpr (kOut == kByte) return hn::Add(hn::BitCast(kInts, out_grid.Nearest(x)), zero);
    if constexpr (kOut == kCentred) return hn::BitCast(kInts, out_grid.Nearest(x));
    if constexpr (kOut == kRounded) {
      x = hn::Mul(hn::Sub(out_grid.Nearest(x), Splat(kMagic)), Splat(out_step));
    } else if (clamps) {
      x = Clamp(x, Splat(c.low), Splat(c.high));
    }
    return kOut == kBf16 ? NearestBf16(x) : hn::BitCast(kInts, x);
  };
  for (int64_t row = 0; row < c.rows; ++row, in += c.in_stride, out += c.out_stride) {
    int64_t i = 0;
    if constexpr (kIn == kByte && kOut == kCentred) {
      const hn::ScalableTag<uint16_t> d;
      const auto flip = hn::Set(d, -c.in_grid.lowest());
      const auto centre = hn::Set(d, c.in_grid.zero - c.in_grid.lowest());
      for (constexpr int64_t kShorts = hn::MaxLanes(d); i + kShorts <= c.columns; i += kShorts) {
        const auto bytes = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), in + i));
        hn::StoreU(hn::Sub(hn::Xor(bytes, flip), centre), d, out + i);
      }
    }
    for (; i + kLanes <= c.columns; i += kLanes) StoreBits(convert(i, kLanes), out + i, kLanes);
    if (HWY_UNLIKELY(kLanes > 1 && i < c.columns)) {
      const int64_t count = (c.columns - i) % kLanes;
      StoreBits(convert(i, count), out + i, count);
    }
    if constexpr (kResidual != kNone) residual += c.residual_stride;
  }
}

template <Format kIn, Format kResidual, Format... kOuts>
void Offer(Format in, Format residual, Format out, ConvertRoutine& found) {
  if (in == kIn && residual == kResidual)
    ((found = out == kOuts ? Convert<kIn, kResidual, kOuts> : found), ...);
}

ConvertRoutine FindConvert(Format in, Format residual, Format out) {
  ConvertRoutine found = nullptr;
  for (const auto offer :
       {Offer<kSums, kNone, kF32, kRounded, kByte>, Offer<kSums, kF32, kF32, kRounded, kByte>,
        Offer<kSums, kByte, kF32, kRounded, kByte>,
        Offer<kF32, kNone, kF32, kRounded, kByte, kCentred, kBf16>, Offer<kF32, kF32, kF32, kBf16>,
        Offer<kF32, kBf16, kF32, kBf16>, Offer<kByte, kNone, kF32, kByte, kCentred>}) {
    offer(in, residual, out, found);
  }
  return found;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

ConvertRoutine ConvertRoutineFor(Isa isa, Format in, Format residual, Format out) {
  return INFER_FOR_ISA(isa, FindConvert)(in, residual, out);
}

}  // namespace infer::simd
#endif
