#ifndef INFER_KERNELS_REFERENCE_BYTES_H_
#define INFER_KERNELS_REFERENCE_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "ops/fact.h"

// Moving elements by their size alone.

namespace infer::reference {

inline int64_t ElementBytes(const Fact& fact) { return static_cast<int64_t>(SizeOf(fact.type)); }

// Calls `body` with a zero of the unsigned type that has `size` bytes.
template <typename Body>
void WithSizedType(int64_t size, Body body) {
  if (size == 4) return body(uint32_t{});
  if (size == 8) return body(uint64_t{});
  return size == 1 ? body(uint8_t{}) : body(uint16_t{});
}

// As memcpy, but with no call for the sizes of one element or one box.
inline void CopyBytes(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 16) {
    std::memcpy(to, from, 16);
  } else if (bytes == 1) {
    *to = *from;
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

// Packs `count` elements of `size` bytes that lie `step` elements apart. A step of 0 fills.
inline void CopyElements(std::byte* to, const std::byte* from, int64_t size, int64_t count,
                         int64_t step) {
  if (step == 1) return CopyBytes(to, from, count * size);
  if (size > 8) {
    for (int64_t i = 0; i < count; ++i) CopyBytes(to + i * size, from + i * step * size, size);
    return;
  }
  WithSizedType(size, [=]<typename T>(T value) {
    constexpr int64_t kSize = sizeof(T);
    constexpr int64_t kGroup = 32 / kSize;
    int64_t i = 0;
    if (step == 0 && count >= kGroup) {
      std::memcpy(&value, from, kSize);
      T group[kGroup];
      for (T& element : group) element = value;
      for (; i + kGroup <= count; i += kGroup) std::memcpy(to + i * kSize, group, sizeof(group));
    }
    for (; i < count; ++i) std::memcpy(to + i * kSize, from + i * step * kSize, kSize);
  });
}

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_BYTES_H_
