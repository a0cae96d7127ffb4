#ifndef INFER_ELEMENT_TYPE_H_
#define INFER_ELEMENT_TYPE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "infer/build_check.h"
#include "infer/export.h"

namespace infer {

enum class ElementType : uint8_t {
  kBool,
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kF16,
  kBf16,
  kF32,
  kF64,
  kString,  // Bytes of any length, not necessarily text. An element is a std::string_view.
};

// Storage for the two 16-bit floating-point types. They have no arithmetic.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// "f32", "i64", "bool" and so on.
INFER_API std::string_view NameOf(ElementType type);

// The bytes that one element takes.
constexpr size_t SizeOf(ElementType type) {
  constexpr uint8_t kSizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, sizeof(std::string_view)};
  return kSizes[static_cast<size_t>(type)];
}

// A C++ type that a tensor can hold.
template <typename T>
concept Element =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::same_as<std::remove_cv_t<T>, Float16> ||
    std::same_as<std::remove_cv_t<T>, BFloat16> ||
    std::same_as<std::remove_cv_t<T>, std::string_view>;

template <Element T>
constexpr ElementType ElementTypeOf() {
  using enum ElementType;
  using U = std::remove_cv_t<T>;
  if constexpr (std::same_as<U, bool>) return kBool;
  if constexpr (std::same_as<U, Float16>) return kF16;
  if constexpr (std::same_as<U, BFloat16>) return kBf16;
  if constexpr (std::same_as<U, std::string_view>) return kString;
  if constexpr (std::floating_point<U>) return sizeof(U) == 4 ? kF32 : kF64;
  constexpr bool kSigned = std::is_signed_v<U>;
  if constexpr (sizeof(U) == 1) return kSigned ? kI8 : kU8;
  if constexpr (sizeof(U) == 2) return kSigned ? kI16 : kU16;
  if constexpr (sizeof(U) == 4) return kSigned ? kI32 : kU32;
  return kSigned ? kI64 : kU64;
}

// The element of a contiguous range, const if the range is read-only.
template <typename R>
using RangeElement = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

// std::vector, std::array, std::span, a C array, absl::Span: anything with data() and size().
template <typename R>
concept ElementRange = requires(R& range) {
  std::data(range);
  std::size(range);
} && Element<RangeElement<R>>;

// Any other range of what converts to std::string_view: std::string, const char* and so on.
template <typename R>
concept StringRange = !ElementRange<R> && std::ranges::input_range<R> &&
                      std::convertible_to<std::ranges::range_reference_t<R>, std::string_view>;

namespace internal {

// Calls `use` with a vector of views of the strings.
template <StringRange R, typename Use>
auto WithViews(R&& strings, Use use) {
  // Other ranges make their strings as they are read.
  constexpr bool kLasting = std::ranges::contiguous_range<R>;
  std::vector<std::conditional_t<kLasting, std::string_view, std::string>> held;
  for (auto&& text : strings) held.emplace_back(std::string_view(text));
  if constexpr (kLasting) {
    return use(held);
  } else {
    return use(std::vector<std::string_view>(held.begin(), held.end()));
  }
}

}  // namespace internal

}  // namespace infer

#endif  // INFER_ELEMENT_TYPE_H_
