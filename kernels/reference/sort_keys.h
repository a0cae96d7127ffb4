#ifndef INFER_KERNELS_REFERENCE_SORT_KEYS_H_
#define INFER_KERNELS_REFERENCE_SORT_KEYS_H_

#include <bit>
#include <cstdint>
#include <limits>

#include "kernels/reference/wide.h"

namespace infer::reference {

// The key of NaN, which is above every number's.
inline constexpr int64_t kNanKey = std::numeric_limits<int64_t>::max();

// Reads at most kBlock elements, as integers that are in the same order as the values.
inline void ReadSortKeys(ElementType type, const void* data, int64_t first, int64_t count,
                         int64_t* keys, int64_t step) {
  if (!IsFloat(type)) {
    Widen(type, data, first, count, keys, step);
    for (int64_t i = 0; type == ElementType::kU64 && i < count; ++i) keys[i] ^= ~kNanKey;
    return;
  }
  double values[kBlock];
  Widen(type, data, first, count, values, step);
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<int64_t>(values[i]);
    const int64_t sign = bits >> 63;
    keys[i] = std::isnan(values[i]) ? kNanKey : ((bits & kNanKey) ^ sign) - sign;
  }
}

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_SORT_KEYS_H_
