// Integers that are in the order of the values that they stand for.
#if defined(INFER_KERNELS_NATIVE_SIMD_KEYS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SIMD_KEYS_INL_H_
#undef INFER_KERNELS_NATIVE_SIMD_KEYS_INL_H_
#else
#define INFER_KERNELS_NATIVE_SIMD_KEYS_INL_H_
#endif

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

template <typename T>
using KeyOf = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;

// `flip` is -1 to reverse the order, and otherwise 0. Both zeros have one key.
template <typename T>
HWY_INLINE KeyOf<T> Key(T value, KeyOf<T> flip, KeyOf<T> of_nan) {
  if constexpr (std::is_same_v<T, float>) {
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t size = bits & std::numeric_limits<int32_t>::max();
    const int32_t sign = bits >> 31;
    return size > 0x7f800000 ? of_nan : ((size ^ sign) - sign) ^ flip;
  } else {
    return value ^ flip;
  }
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
