#include "kernels/reference/wide.h"
#include "kernels/interruption.h"

#include <type_traits>

namespace infer::reference {
namespace {

// Dense elements go in groups of a fixed size, which is the only loop that GCC vectorises at -O2.
template <typename From, typename To, typename Convert>
void ConvertRun(const From* __restrict from, int64_t from_step, To* __restrict to, int64_t to_step,
                int64_t count, Convert convert) {
  constexpr int kGroup = 16;
  int64_t i = 0;
  if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    for (; from_step == 1 && to_step == 1 && i + kGroup <= count; i += kGroup) {
      for (int j = 0; j < kGroup; ++j) to[i + j] = convert(from[i + j]);
    }
  }
  for (; i < count; ++i) to[i * to_step] = convert(from[i * from_step]);
}

template <typename To>
constexpr auto kCastTo = [](auto value) { return static_cast<To>(value); };

constexpr auto kIsNonZero = [](auto value) -> uint8_t { return value != 0 ? 1 : 0; };

template <typename To>
constexpr auto kWrapTo = [](auto value) {
  if constexpr (std::floating_point<decltype(value)>) {
    if (std::abs(value) < 0x1p63) return static_cast<To>(static_cast<int64_t>(value));
    return static_cast<To>(LoadInteger(ElementType::kF64, &value, 0));
  } else {
    return static_cast<To>(value);
  }
};

}  // namespace

template <typename W>
void Widen(ElementType type, const void* data, int64_t first, int64_t count, W* values,
           int64_t step) {
  using enum ElementType;
  Interruption::Report(4 * count + 16);  // Nearly every reference kernel reads through here.
  const auto read = [&]<typename T>(T /*tag*/, auto convert) {
    ConvertRun(static_cast<const T*>(data) + first, step, values, 1, count, convert);
  };
  if constexpr (std::floating_point<W>) {
    const auto half = [](auto value) { return ToFloat(value); };
    if (type == kF32) return read(float{}, kCastTo<W>);
    if (type == kF64) return read(double{}, kCastTo<W>);
    if (type == kF16) return read(Float16{}, half);
    if (type == kBf16) return read(BFloat16{}, half);
  }
  switch (type) {
    case kBool:
      return read(uint8_t{}, kIsNonZero);
    case kI8:
      return read(int8_t{}, kCastTo<W>);
    case kU8:
      return read(uint8_t{}, kCastTo<W>);
    case kI16:
      return read(int16_t{}, kCastTo<W>);
    case kU16:
      return read(uint16_t{}, kCastTo<W>);
    case kI32:
      return read(int32_t{}, kCastTo<W>);
    case kU32:
      return read(uint32_t{}, kCastTo<W>);
    case kI64:
      return read(int64_t{}, kCastTo<W>);
    default:
      return read(uint64_t{}, kCastTo<W>);
  }
}

template <typename W>
void Narrow(ElementType type, void* data, int64_t first, int64_t count, const W* values,
            int64_t step) {
  using enum ElementType;
  const auto write = [&](auto convert) {
    using T = decltype(convert(W{}));
    ConvertRun(values, 1, static_cast<T*>(data) + first, step, count, convert);
  };
  if (type == kF32) return write(kCastTo<float>);
  if (type == kF64) return write(kCastTo<double>);
  if (type == kBool) return write(kIsNonZero);
  if (IsFloat(type) || (type == kU64 && std::floating_point<W>)) {
    for (int64_t i = 0; i < count; ++i) {
      StoreReal(type, data, first + i * step, static_cast<double>(values[i]));
    }
    return;
  }
  switch (SizeOf(type)) {
    case 1:
      return write(kWrapTo<uint8_t>);
    case 2:
      return write(kWrapTo<uint16_t>);
    case 4:
      return write(kWrapTo<uint32_t>);
    default:
      return write(kWrapTo<uint64_t>);
  }
}

template void Widen(ElementType, const void*, int64_t, int64_t, double*, int64_t);
template void Widen(ElementType, const void*, int64_t, int64_t, int64_t*, int64_t);
template void Widen(ElementType, const void*, int64_t, int64_t, uint64_t*, int64_t);
template void Narrow(ElementType, void*, int64_t, int64_t, const double*, int64_t);
template void Narrow(ElementType, void*, int64_t, int64_t, const int64_t*, int64_t);
template void Narrow(ElementType, void*, int64_t, int64_t, const uint64_t*, int64_t);

}  // namespace infer::reference
