#include "base/sizes.h"

#include <string>

#include "base/errors.h"

namespace infer {

std::string ToString(const Shape& shape) {
  std::string text = "[";
  for (const int64_t dim : shape) {
    if (text.size() > 1) text += ',';
    text += dim == kUnknownDim ? "?" : std::to_string(dim);
  }
  return text + "]";
}

absl::StatusOr<int64_t> CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return Invalid("the size ", a, " + ", b, " overflows");
  return sum;
}

absl::StatusOr<int64_t> CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    return Invalid("the size ", a, " * ", b, " overflows");
  }
  return product;
}

absl::StatusOr<int64_t> CheckedCount(std::span<const int64_t> shape) {
  int64_t product = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) return Invalid("the shape ", Shape(shape), " has a negative or unknown dimension");
    empty |= dim == 0;
    if (dim > 0 && (__builtin_mul_overflow(product, dim, &product) || product > kMaxElements)) {
      return Exhausted("the shape ", Shape(shape), " is too large");
    }
  }
  return empty ? 0 : product;
}

Ints StridesOf(std::span<const int64_t> shape) {
  Ints strides = Ints::Filled(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

Ints BroadcastStrides(std::span<const int64_t> shape, std::span<const int64_t> target) {
  Ints strides = Ints::Filled(target.size(), 0);
  int64_t stride = 1;
  for (size_t i = 1; i <= shape.size() && i <= target.size(); ++i) {
    const int64_t dim = shape[shape.size() - i];
    if (dim != 1) strides[target.size() - i] = stride;
    stride *= dim;
  }
  return strides;
}

}  // namespace infer
