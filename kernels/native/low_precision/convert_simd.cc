#include "kernels/native/low_precision/convert_simd.h"

#include <algorithm>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/low_precision/convert_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/low_precision/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

// If `divisor` is not zero, what is read is divided by it.
template <Format kIn>
void EndRows(const OutputStage& shared, Matrix<const void*> in, Area area, float divisor) {
  const OutputStage stage = shared;  // Stores cannot alias a copy.
  for (int64_t row = 0; row < area.rows; ++row) {
    int64_t at = 0;
    const auto end = [&]<int kVectors, bool kWhole>() INFER_LAMBDA {
      using Row = Block<1, kVectors, kWhole>;
      typename Row::Values x = {};
      Row::template Load<kIn>(in, row * in.stride + at, area.columns - at, x);
      if (kIn == Format::kF32 && divisor != 0) {
        INFER_UNROLL for (V& value : x[0]) value = Divide(value, Splat(divisor));
      }
      Row::template End<kIn>(stage, area.row + row, area.column + at, area.columns - at, x);
      at += kVectors * kLanes;
    };
    while (kLanes > 4 && at + 4 * kLanes <= area.columns) end.template operator()<4, true>();
    while (at + kLanes <= area.columns) end.template operator()<1, true>();
    if (kLanes > 1 && at < area.columns) end.template operator()<1, false>();
  }
}

// An i8 with its top bit flipped is a u8 that is 128 larger.
template <typename T>
void Recode(const Conversion& c) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kEach = hn::MaxLanes(d);
  const auto flip = static_cast<T>(-c.in.grid.lowest());
  const auto shift =
      static_cast<T>(c.in.grid.lowest() - c.in.grid.zero + (sizeof(T) == 1 ? c.out.grid.zero : 0));
  const int64_t columns = c.columns;
  for (int64_t row = 0; row < c.rows; ++row) {
    const uint8_t* in = static_cast<const uint8_t*>(c.in.data) + row * c.in.stride;
    T* out = static_cast<T*>(c.out.data) + row * c.out.stride;
    int64_t i = 0;
    for (; i + kEach <= columns; i += kEach) {
      hn::Vec<decltype(d)> x;
      if constexpr (sizeof(T) == 1) {
        x = hn::LoadU(d, in + i);
      } else {
        x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), in + i));
      }
      hn::StoreU(hn::Add(hn::Xor(x, hn::Set(d, flip)), hn::Set(d, shift)), d, out + i);
    }
    for (; i < columns; ++i) out[i] = static_cast<T>((in[i] ^ flip) + shift);
  }
}

// Nearly every bf16 step starts with this, so it has a loop with no choices in it.
void RoundToBf16(const Conversion& shared) {
  const Conversion c = shared;
  for (int64_t row = 0; row < c.rows; ++row) {
    const float* in = static_cast<const float*>(c.in.data) + row * c.in.stride;
    uint16_t* out = static_cast<uint16_t*>(c.out.data) + row * c.out.stride;
    int64_t i = 0;
    for (; i + 2 * kLanes <= c.columns; i += 2 * kLanes)
      StoreBf16<2>({hn::LoadU(kD, in + i), hn::LoadU(kD, in + i + kLanes)}, 2 * kLanes, out + i);
    for (; i < c.columns; i += kLanes)
      StoreBf16<1>({Part(c.columns - i).Load(in + i)}, std::min(c.columns - i, kLanes), out + i);
  }
}

void Convert(const Conversion& c) {
  if (c.out.format == Format::kBf16 && c.residual.format == Format::kNone && !c.clamps())
    return RoundToBf16(c);
  const bool recodes =
      c.in.format == Format::kByte && c.residual.format == Format::kNone && c.scales == nullptr;
  if (recodes && c.out.format == Format::kByte) return Recode<uint8_t>(c);
  if (recodes && c.out.format == Format::kCentred) return Recode<uint16_t>(c);
  OutputStage stage(c);
  const Area area = {0, 0, c.rows, c.columns};
  if (c.in.format != Format::kF32 || !c.divides) return EndArea(stage, c.in, area);
  stage.in_factor = 1;
  EndRows<Format::kF32>(stage, c.in, area, stage.out_step);
}

}  // namespace

void EndArea(const OutputStage& stage, const Matrix<const void*>& in, const Area& area) {
  if (in.format == Format::kSums) return EndRows<Format::kSums>(stage, in, area, 0);
  if (in.format == Format::kByte) return EndRows<Format::kByte>(stage, in, area, 0);
  EndRows<Format::kF32>(stage, in, area, 0);
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

OutputStage::OutputStage(const Conversion& c)
    : out(c.out),
      residual(c.residual),
      scales(c.scales),
      bias(c.bias),
      rounds(c.rounding != nullptr),
      clamps(c.clamps()),
      low(c.low),
      high(c.high) {
  const bool to_grid = out.format != Format::kF32 && out.format != Format::kBf16;
  out_step = to_grid ? out.grid.scale : 1;
  const float first_step = rounds ? c.rounding->scale : out_step;
  real_factor = 1 / first_step;
  in_factor = c.in.format == Format::kF32 ? real_factor : c.in.grid.scale / first_step;
  rounded_factor = first_step / out_step;
  residual_factor = (residual.format == Format::kByte ? residual.grid.scale : 1) / out_step;
  if (rounds) {
    rounding_low = static_cast<float>(c.rounding->lowest() - c.rounding->zero);
    rounding_high = rounding_low + 255;
  }
  if (!to_grid) return;
  const auto least = static_cast<float>(out.grid.lowest() - out.grid.zero);
  const auto nearest_step = [&](float bound) {
    // Adding 1.5 * 2^23 rounds to a whole number, with no call.
    constexpr float kRounder = 12582912.0F;
    return std::clamp(bound / out_step, least, least + 255) + kRounder - kRounder;
  };
  // A scale that comes at run time may be negative or NaN, but never comes with a clamp.
  low = clamps ? nearest_step(std::min(c.low, c.high)) : least;
  high = clamps ? nearest_step(c.high) : least + 255;
}

ConvertRoutine ConvertRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Convert); }

}  // namespace infer::simd
#endif
