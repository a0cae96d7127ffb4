#include "kernels/native/elementwise/typed_simd.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/elements.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/elementwise/typed_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// A bool is a byte of any value.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <typename T>
const Stored<T>* OperandOf(const DenseValues& values, int index) {
  return static_cast<const Stored<T>*>(values.operands[index]);
}

// The type in which sums and products wrap.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_floating_point_v<T>, std::type_identity<T>,
                                             std::make_unsigned<Stored<T>>>::type;

template <typename T>
T Saturated(float bound) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) return bound;
  if (bound <= static_cast<float>(Limits::lowest())) return Limits::lowest();
  if (bound >= static_cast<float>(Limits::max())) return Limits::max();
  return std::isnan(bound) ? 0 : static_cast<T>(bound);
}

template <typename T, UnaryKind kKind>
HWY_INLINE T Apply(T x, T low, T high) {
  using enum UnaryKind;
  if constexpr (kKind == kNot && std::is_same_v<T, bool>) {
    return !x;
  } else if constexpr (kKind == kNot) {
    return static_cast<T>(~x);
  } else if constexpr (kKind == kClamp) {
    const T above = x < low ? low : x;
    return high < above ? high : above;
  } else if constexpr (kKind == kNeg) {
    return static_cast<T>(-static_cast<Wrapping<T>>(x));
  } else if constexpr (kKind == kAbs && std::is_floating_point_v<T>) {
    return std::abs(x);
  } else if constexpr (kKind == kAbs) {
    return x < 0 ? Apply<T, kNeg>(x, low, high) : x;
  } else if constexpr (kKind == kSign) {
    return (x > 0) - (x < 0);
  } else {
    return kKind == kSqrt ? std::sqrt(x) : 1 / x;
  }
}

template <typename T, UnaryKind kKind>
bool MapOne(const DenseValues& values) {
  const auto* in = OperandOf<T>(values, 0);
  auto* out = static_cast<Stored<T>*>(values.out);
  const T low = Saturated<T>(values.function->alpha);
  const T high = Saturated<T>(values.function->beta);
  const int64_t count = values.count;
  INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] = Apply<T, kKind>(in[i], low, high);
  return true;
}

template <typename T, UnaryKind... kKinds>
TypedLoop UnaryAmong(UnaryKind kind) {
  TypedLoop found = nullptr;
  ((found = kind == kKinds ? MapOne<T, kKinds> : found), ...);
  return found;
}

TypedLoop FindUnary(UnaryKind kind, ElementType type) {
  using enum UnaryKind;
  switch (type) {
    case ElementType::kBool:
      return UnaryAmong<bool, kNot>(kind);
    case ElementType::kU8:
      return UnaryAmong<uint8_t, kNot, kClamp>(kind);
    case ElementType::kI32:
      return UnaryAmong<int32_t, kNot, kClamp, kNeg, kAbs, kSign>(kind);
    case ElementType::kI64:
      return UnaryAmong<int64_t, kNot, kClamp, kNeg, kAbs, kSign>(kind);
    case ElementType::kF64:
      return UnaryAmong<double, kClamp, kNeg, kAbs, kSqrt, kReciprocal>(kind);
    default:
      return nullptr;
  }
}

// The lowest integer over -1 wraps. An f64 holds a narrow quotient well enough, and has vectors.
template <typename T>
HWY_INLINE T Quotient(T a, T b) {
  const bool negates = std::cmp_equal(b, -1);
  const T divisor = negates ? 1 : b;
  const auto quotient = static_cast<Wrapping<T>>(
      sizeof(T) < 8 ? static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor))
                    : a / divisor);
  return static_cast<T>(negates ? -quotient : quotient);
}

template <typename T>
HWY_INLINE T Remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return static_cast<T>(static_cast<Wrapping<T>>(a) -
                          static_cast<Wrapping<T>>(Quotient(a, b)) * static_cast<Wrapping<T>>(b));
  }
}

template <typename T, BinaryKind kKind>
HWY_INLINE auto Apply(T a, T b) {
  using enum BinaryKind;
  const auto x = static_cast<Wrapping<T>>(a);
  const auto y = static_cast<Wrapping<T>>(b);
  constexpr unsigned kBits = 8 * sizeof(T);
  if constexpr (kKind == kAdd) return static_cast<T>(x + y);
  if constexpr (kKind == kSub) return static_cast<T>(x - y);
  if constexpr (kKind == kMul) return static_cast<T>(x * y);
  if constexpr (kKind == kDiv && std::is_floating_point_v<T>) return a / b;
  if constexpr (kKind == kDiv && std::is_integral_v<T>) return Quotient(a, b);
  // NOLINTBEGIN(misc-redundant-expression): it tests for NaN.
  if constexpr (kKind == kMin) return b < a || b != b ? b : a;
  if constexpr (kKind == kMax) return a < b || b != b ? b : a;
  // NOLINTEND(misc-redundant-expression)
  if constexpr (kKind == kFmod) return Remainder(a, b);
  if constexpr (kKind == kMod) {
    const T rest = Remainder(a, b);
    return static_cast<T>(rest != 0 && std::less<T>()(rest, 0) != std::less<T>()(b, 0) ? rest + b
                                                                                       : rest);
  }
  if constexpr (kKind == kAnd) return static_cast<T>(x & y);
  if constexpr (kKind == kOr) return static_cast<T>(x | y);
  if constexpr (kKind == kXor) return static_cast<T>(x ^ y);
  if constexpr (kKind == kShiftLeft) return static_cast<T>(y < kBits ? x << (y % kBits) : 0);
  if constexpr (kKind == kShiftRight)
    return static_cast<T>(y < kBits ? a >> (y % kBits) : a >> (kBits - 1) >> 1);
  if constexpr (kKind == kEqual) return a == b;
  if constexpr (kKind == kLess) return a < b;
  if constexpr (kKind == kLessOrEqual) return a <= b;
}

template <typename T, BinaryKind kKind>
bool MapTwo(const DenseValues& values) {
  using enum BinaryKind;
  const auto* a = OperandOf<T>(values, 0);
  const auto* b = OperandOf<T>(values, 1);
  auto* out = static_cast<Stored<decltype(Apply<T, kKind>({}, {}))>*>(values.out);
  const int64_t count = values.count;
  if constexpr (std::is_integral_v<T> && (kKind == kDiv || kKind == kMod || kKind == kFmod)) {
    T zeros = 0;
    for (int64_t i = 0; i < count; ++i) zeros |= b[i] == 0;
    if (zeros != 0) return false;
    if constexpr (sizeof(T) == 8) {
      // Most are sizes or indices. Narrow quotients are found in vectors.
      uint64_t bits = 0;
      for (int64_t i = 0; i < count; ++i)
        bits |=
            (static_cast<uint64_t>(a[i]) + (1U << 30)) | (static_cast<uint64_t>(b[i]) + (1U << 30));
      if (bits >> 31 == 0) {
        INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] =
            Apply<int32_t, kKind>(static_cast<int32_t>(a[i]), static_cast<int32_t>(b[i]));
        return true;
      }
    }
  }
  INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] = Apply<T, kKind>(a[i], b[i]);
  return true;
}

// With a small quotient, the remainder in f64 is exact.
template <BinaryKind kKind>
bool RealRemainders(const DenseValues& values) {
  const float* a = OperandOf<float>(values, 0);
  const float* b = OperandOf<float>(values, 1);
  auto* out = static_cast<float*>(values.out);
  const int64_t count = values.count;
  int32_t unusual = 0;
  for (int64_t i = 0; i < count; ++i)
    unusual |= !(std::abs(a[i]) < std::abs(b[i]) * 0x1p22F) + !(std::abs(b[i]) < 0x1p100F);
  if (unusual != 0) return MapTwo<float, kKind>(values);
  INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) {
    const double quotient = static_cast<int32_t>(static_cast<double>(a[i]) / b[i]);
    const float rest = std::copysign(static_cast<float>(a[i] - quotient * b[i]), a[i]);
    const float turned = (rest < 0) != (b[i] < 0) ? rest + b[i] : rest;
    out[i] = kKind == BinaryKind::kMod && rest != 0 ? turned : rest;
  }
  return true;
}

template <typename T, BinaryKind... kKinds>
TypedLoop BinaryAmong(BinaryKind kind) {
  TypedLoop found = nullptr;
  ((found = kind == kKinds ? MapTwo<T, kKinds> : found), ...);
  return found;
}

template <typename T>
TypedLoop IntegerBinary(BinaryKind kind) {
  using enum BinaryKind;
  return BinaryAmong<T, kAdd, kSub, kMul, kDiv, kMin, kMax, kMod, kFmod, kAnd, kOr, kXor,
                     kShiftLeft, kShiftRight, kEqual, kLess, kLessOrEqual>(kind);
}

TypedLoop FindBinary(BinaryKind kind, ElementType type) {
  using enum BinaryKind;
  switch (type) {
    case ElementType::kBool:
      return BinaryAmong<bool, kAnd, kOr, kXor, kEqual>(kind == kMin   ? kAnd
                                                        : kind == kMax ? kOr
                                                                       : kind);
    case ElementType::kU8:
      return IntegerBinary<uint8_t>(kind);
    case ElementType::kI32:
      return IntegerBinary<int32_t>(kind);
    case ElementType::kI64:
      return IntegerBinary<int64_t>(kind);
    case ElementType::kF32:
      if (kind == kMod || kind == kFmod)
        return kind == kMod ? RealRemainders<kMod> : RealRemainders<kFmod>;
      return BinaryAmong<float, kEqual, kLess, kLessOrEqual>(kind);
    case ElementType::kF64:
      return BinaryAmong<double, kAdd, kSub, kMul, kDiv, kMin, kMax, kEqual, kLess, kLessOrEqual>(
          kind);
    default:
      return nullptr;
  }
}

template <typename T>
bool Choose(const DenseValues& values) {
  const uint8_t* condition = OperandOf<bool>(values, 0);
  const auto* a = static_cast<const std::byte*>(values.operands[1]);
  const auto* b = static_cast<const std::byte*>(values.operands[2]);
  auto* out = static_cast<std::byte*>(values.out);
  const int64_t count = values.count;
  INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) {
    T first = 0;
    T second = 0;
    std::memcpy(&first, a + i * sizeof(T), sizeof(T));
    std::memcpy(&second, b + i * sizeof(T), sizeof(T));
    const T chosen = condition[i] != 0 ? first : second;
    std::memcpy(out + i * sizeof(T), &chosen, sizeof(T));
  }
  return true;
}

TypedLoop FindSelect(ElementType type) {
  constexpr TypedLoop kLoops[] = {Choose<uint8_t>, Choose<uint16_t>, Choose<uint32_t>,
                                  Choose<uint64_t>};
  return kLoops[std::countr_zero(SizeOf(type))];
}

template <typename From, typename To>
bool Convert(const DenseValues& values) {
  const auto* in = OperandOf<From>(values, 0);
  auto* out = static_cast<Stored<To>*>(values.out);
  const int64_t count = values.count;
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    int32_t large = 0;
    for (int64_t i = 0; i < count; ++i) large |= !(std::abs(in[i]) < From{0x1p31F});
    if (large == 0) {
      INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] =
          static_cast<To>(static_cast<int32_t>(in[i]));
      return true;
    }
    for (int64_t i = 0; i < count; ++i)
      out[i] = static_cast<To>(LoadInteger(ElementTypeOf<From>(), in, i));
  } else {
    INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] =
        static_cast<To>(+static_cast<From>(in[i]));
  }
  return true;
}

template <typename From>
TypedLoop ConvertFrom(ElementType to) {
  if (to == ElementType::kBool) return Convert<From, bool>;
  if (to == ElementType::kF32) return Convert<From, float>;
  if (to == ElementType::kF64) return Convert<From, double>;
  if (IsFloat(to) || (to == ElementType::kU64 && std::is_floating_point_v<From>)) return nullptr;
  constexpr TypedLoop kLoops[] = {Convert<From, uint8_t>, Convert<From, uint16_t>,
                                  Convert<From, uint32_t>, Convert<From, uint64_t>};
  return kLoops[std::countr_zero(SizeOf(to))];
}

template <typename From, typename To, typename Move>
HWY_INLINE bool ConvertVectors(const DenseValues& values, Move move) {
  const From* in = OperandOf<From>(values, 0);
  auto* out = static_cast<To*>(values.out);
  const int64_t whole = values.count / kLanes * kLanes;
  for (int64_t i = 0; i < whole; i += kLanes) move(in + i, out + i);
  if (whole == values.count) return true;
  From last_in[kLanes] = {};
  To last_out[kLanes];
  std::copy(in + whole, in + values.count, last_in);
  move(last_in, last_out);
  std::copy_n(last_out, values.count - whole, out + whole);
  return true;
}

template <bool kF16>
bool WidenHalves(const DenseValues& values) {
  return ConvertVectors<uint16_t, float>(values, [](const uint16_t* in, float* out) INFER_LAMBDA {
    hn::StoreU(kF16 ? LoadF16(in) : LoadBf16(in), kD, out);
  });
}

template <bool kF16>
bool RoundToHalves(const DenseValues& values) {
  return ConvertVectors<float, uint16_t>(values, [](const float* in, uint16_t* out) INFER_LAMBDA {
    kF16 ? StoreF16(hn::LoadU(kD, in), out) : StoreBf16(hn::LoadU(kD, in), out);
  });
}

TypedLoop FindCast(ElementType from, ElementType to) {
  using enum ElementType;
  switch (from) {
    case kBool:
      return ConvertFrom<bool>(to);
    case kI8:
      return ConvertFrom<int8_t>(to);
    case kU8:
      return ConvertFrom<uint8_t>(to);
    case kI16:
      return ConvertFrom<int16_t>(to);
    case kU16:
      return ConvertFrom<uint16_t>(to);
    case kI32:
      return ConvertFrom<int32_t>(to);
    case kU32:
      return ConvertFrom<uint32_t>(to);
    case kI64:
      return ConvertFrom<int64_t>(to);
    case kF16:
      return to == kF32 ? WidenHalves<true> : nullptr;
    case kBf16:
      return to == kF32 ? WidenHalves<false> : nullptr;
    case kF32:
      return to == kF16    ? RoundToHalves<true>
             : to == kBf16 ? RoundToHalves<false>
                           : ConvertFrom<float>(to);
    case kF64:
      return ConvertFrom<double>(to);
    default:
      return nullptr;
  }
}

bool MultiplyAdd(const DenseValues& values) {
  const float* a = OperandOf<float>(values, 0);
  const float* b = OperandOf<float>(values, 1);
  const float* c = OperandOf<float>(values, 2);
  auto* out = static_cast<float*>(values.out);
  const int64_t count = values.count;
  INFER_INDEPENDENT for (int64_t i = 0; i < count; ++i) out[i] = a[i] * b[i] + c[i];
  return true;
}

constexpr TypedLoops kRoutines = {FindUnary, FindBinary, FindSelect, FindCast, MultiplyAdd};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const TypedLoops& TypedLoopsFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
