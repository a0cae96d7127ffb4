#include "base/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string_view>

namespace infer {
namespace {

using enum ElementType;

// Rounds to a 16-bit IEEE-style format with this many fraction bits.
template <int kFraction>
uint16_t Narrow(double value) {
  constexpr int kBias = (1 << (14 - kFraction)) - 1;
  constexpr int kInfinity = 0x7fff >> kFraction << kFraction;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return sign | kInfinity | (1 << (kFraction - 1));
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value), 1 - kBias);
  if (exponent > kBias) return sign | kInfinity;
  // The leading bit, or a carry out of the rounding, adds itself to the exponent field.
  const auto significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), kFraction - exponent)));
  return sign | (((exponent + kBias - 1) << kFraction) + significand);
}

int64_t Truncate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

template <typename T>
T Get(const void* data, int64_t index) {
  return static_cast<const T*>(data)[index];
}

template <typename T, typename From>
void Put(void* data, int64_t index, From value) {
  static_cast<T*>(data)[index] = static_cast<T>(value);
}

}  // namespace

std::string_view NameOf(ElementType type) {
  constexpr std::string_view kNames[] = {"bool", "i8",  "u8",  "i16",  "u16", "i32", "u32",
                                         "i64",  "u64", "f16", "bf16", "f32", "f64", "string"};
  const auto index = static_cast<size_t>(type);
  return index < std::size(kNames) ? kNames[index] : "unknown";
}

float ToFloat(Float16 value) {
  const uint32_t sign = static_cast<uint32_t>(value.bits & 0x8000U) << 16;
  const uint32_t magnitude = value.bits & 0x7fffU;
  uint32_t bits = (magnitude << 13) + ((127U - 15U) << 23);
  if (magnitude >= 0x7c00U) bits |= 0x7f800000U;
  if (magnitude < 0x400U) bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | bits);
}

float ToFloat(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }
Float16 ToFloat16(double value) { return {Narrow<10>(value)}; }
BFloat16 ToBFloat16(double value) { return {Narrow<7>(value)}; }

double LoadReal(ElementType type, const void* data, int64_t index) {
  switch (type) {
    case kF32:
      return Get<float>(data, index);
    case kF64:
      return Get<double>(data, index);
    case kF16:
      return ToFloat(Get<Float16>(data, index));
    case kBf16:
      return ToFloat(Get<BFloat16>(data, index));
    case kU64:
      return static_cast<double>(Get<uint64_t>(data, index));
    default:
      return static_cast<double>(LoadInteger(type, data, index));
  }
}

int64_t LoadInteger(ElementType type, const void* data, int64_t index) {
  switch (type) {
    case kBool:
      return Get<uint8_t>(data, index) != 0 ? 1 : 0;
    case kI8:
      return Get<int8_t>(data, index);
    case kU8:
      return Get<uint8_t>(data, index);
    case kI16:
      return Get<int16_t>(data, index);
    case kU16:
      return Get<uint16_t>(data, index);
    case kI32:
      return Get<int32_t>(data, index);
    case kU32:
      return Get<uint32_t>(data, index);
    case kI64:
    case kU64:
      return Get<int64_t>(data, index);
    case kString:
      return 0;
    default:
      return Truncate(LoadReal(type, data, index));
  }
}

void StoreReal(ElementType type, void* data, int64_t index, double value) {
  switch (type) {
    case kF32:
      return Put<float>(data, index, value);
    case kF64:
      return Put<double>(data, index, value);
    case kF16:
      return Put<Float16>(data, index, ToFloat16(value));
    case kBf16:
      return Put<BFloat16>(data, index, ToBFloat16(value));
    case kBool:
      return Put<uint8_t>(data, index, value != 0);
    case kU64:
      if (value >= 0x1p64) return Put<uint64_t>(data, index, ~uint64_t{0});
      if (value >= 0x1p63) return Put<uint64_t>(data, index, value);
      [[fallthrough]];
    default:
      return StoreInteger(type, data, index, Truncate(value));
  }
}

void StoreInteger(ElementType type, void* data, int64_t index, int64_t value) {
  switch (type) {
    case kBool:
      return Put<uint8_t>(data, index, value != 0);
    case kI8:
    case kU8:
      return Put<uint8_t>(data, index, value);
    case kI16:
    case kU16:
      return Put<uint16_t>(data, index, value);
    case kI32:
    case kU32:
      return Put<uint32_t>(data, index, value);
    case kI64:
    case kU64:
      return Put<int64_t>(data, index, value);
    case kF32:
      return Put<float>(data, index, value);
    case kString:
      return Put<std::string_view>(data, index, std::string_view());
    default:
      return StoreReal(type, data, index, static_cast<double>(value));
  }
}

Ints IntsOf(const Tensor& tensor) {
  Ints values = Ints::Filled(tensor.size(), 0);
  for (int i = 0; i < values.rank(); ++i) values[i] = IntegerAt(tensor, i);
  return values;
}

}  // namespace infer
