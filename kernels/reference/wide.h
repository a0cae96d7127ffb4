#ifndef INFER_KERNELS_REFERENCE_WIDE_H_
#define INFER_KERNELS_REFERENCE_WIDE_H_

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "base/elements.h"

// Kernels widen a block of elements to double, int64_t or uint64_t, work on it, and narrow it
// again. Each is thus compiled three times at most, not once for every element type.

namespace infer::reference {

// The elements in a block on the stack.
inline constexpr int64_t kBlock = 256;

// What widening, using and narrowing one element costs, in RangeKernel's terms.
inline constexpr double kWideCost = 16;

// Reads the elements first, first + step, ... of `data`. Reals widen only to double.
template <typename W>
void Widen(ElementType type, const void* data, int64_t first, int64_t count, W* values,
           int64_t step = 1);

// Writes them, by the rules of StoreReal and StoreInteger.
template <typename W>
void Narrow(ElementType type, void* data, int64_t first, int64_t count, const W* values,
            int64_t step = 1);

// Calls `body` with a zero of the wide type that holds every value of `type`.
template <typename Body>
auto WithWideType(ElementType type, Body body) {
  if (IsFloat(type)) return body(double{});
  return type == ElementType::kU64 ? body(uint64_t{}) : body(int64_t{});
}

// For sums and products, whose low bits do not depend on the sign.
template <typename Body>
auto WithWrappingType(ElementType type, Body body) {
  return IsFloat(type) ? body(double{}) : body(uint64_t{});
}

// Calls `body(first, count)` for each block of [begin, end).
template <typename Body>
void ForEachBlock(int64_t begin, int64_t end, Body body) {
  for (; begin < end; begin += kBlock) body(begin, std::min(kBlock, end - begin));
}

template <typename W>
bool IsNan(W value) {
  if constexpr (std::floating_point<W>) return std::isnan(value);
  return false;
}

template <typename W>
W Highest(ElementType type) {
  if constexpr (std::floating_point<W>) {
    if (IsFloat(type)) return std::numeric_limits<W>::infinity();
  }
  if (type == ElementType::kBool) return 1;
  const size_t bits = 8 * SizeOf(type) - (IsUnsigned(type) ? 0 : 1);
  return static_cast<W>(~uint64_t{0} >> (64 - bits));
}

template <typename W>
W Lowest(ElementType type) {
  return type == ElementType::kBool || IsUnsigned(type) ? 0 : -Highest<W>(type) - 1;
}

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_WIDE_H_
