#ifndef INFER_SRC_BASE_ELEMENTS_H_
#define INFER_SRC_BASE_ELEMENTS_H_

#include <cstdint>

#include "base/sizes.h"
#include "infer/element_type.h"
#include "infer/tensor.h"

// Reading and writing elements whose type is known only at run time.

namespace infer {

constexpr bool IsFloat(ElementType type) {
  return type >= ElementType::kF16 && type <= ElementType::kF64;
}
constexpr bool IsInteger(ElementType type) {
  return type >= ElementType::kI8 && type <= ElementType::kU64;
}
constexpr bool IsString(ElementType type) { return type == ElementType::kString; }
constexpr bool IsUnsigned(ElementType type) {
  using enum ElementType;
  return type == kU8 || type == kU16 || type == kU32 || type == kU64;
}

float ToFloat(Float16 value);
float ToFloat(BFloat16 value);
// Both round once, to the nearest even.
Float16 ToFloat16(double value);
BFloat16 ToBFloat16(double value);

// A string reads as 0, and any number is stored as the empty one.
double LoadReal(ElementType type, const void* data, int64_t index);
// A real is truncated and saturated, and NaN gives 0. A u64 keeps its bits.
int64_t LoadInteger(ElementType type, const void* data, int64_t index);
// To an integer type it goes through LoadInteger's rule, and then wraps.
void StoreReal(ElementType type, void* data, int64_t index, double value);
// To a narrower integer type it wraps.
void StoreInteger(ElementType type, void* data, int64_t index, int64_t value);

inline double RealAt(const Tensor& tensor, int64_t index) {
  return LoadReal(tensor.type(), tensor.data(), index);
}
inline int64_t IntegerAt(const Tensor& tensor, int64_t index) {
  return LoadInteger(tensor.type(), tensor.data(), index);
}

// Every element, as LoadInteger reads it.
Ints IntsOf(const Tensor& tensor);

}  // namespace infer

#endif  // INFER_SRC_BASE_ELEMENTS_H_
