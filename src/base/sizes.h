#ifndef INFER_SRC_BASE_SIZES_H_
#define INFER_SRC_BASE_SIZES_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "infer/shape.h"

namespace infer {

// A short list of integers that is not a shape: axes, strides, a permutation.
using Ints = Shape;

// No shape that passed CheckedCount has a larger product of non-zero dimensions, so strides, byte
// counts and their sums cannot overflow afterwards.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

absl::StatusOr<int64_t> CheckedAdd(int64_t a, int64_t b);
absl::StatusOr<int64_t> CheckedMul(int64_t a, int64_t b);

// The elements in a shape from outside. Refuses a negative dimension and a size past kMaxElements.
absl::StatusOr<int64_t> CheckedCount(std::span<const int64_t> shape);

// The elements in a shape that was checked before.
constexpr int64_t Count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) count *= dim;
  return count;
}

// The same, over the axes [begin, end).
constexpr int64_t Count(std::span<const int64_t> shape, int64_t begin, int64_t end) {
  return Count(shape.subspan(begin, end - begin));
}

// As ==, but with no call, which for so few numbers takes longer than comparing them.
constexpr bool IsSameShape(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (a.size() != b.size()) return false;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

// Row-major strides, in elements.
Ints StridesOf(std::span<const int64_t> shape);

// Strides for reading `shape` as if it were broadcast to `target`: zero where it repeats.
Ints BroadcastStrides(std::span<const int64_t> shape, std::span<const int64_t> target);

// For a >= 0 and b > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

}  // namespace infer

#endif  // INFER_SRC_BASE_SIZES_H_
