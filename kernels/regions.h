#ifndef INFER_KERNELS_REGIONS_H_
#define INFER_KERNELS_REGIONS_H_

#include <cstddef>
#include <cstdint>

#include "base/buffer.h"
#include "base/sizes.h"

namespace infer {

// An array inside a kernel's workspace or scratch.
template <typename T>
struct Region {
  size_t offset = 0;

  T* In(std::byte* memory) const { return reinterpret_cast<T*>(memory + offset); }
};

// Appends an aligned array to a workspace or scratch that takes `bytes` so far.
template <typename T>
Region<T> AddRegion(size_t& bytes, int64_t count) {
  const Region<T> region = {bytes};
  bytes += RoundUp(count * static_cast<int64_t>(sizeof(T)), kBufferAlignment);
  return region;
}

}  // namespace infer

#endif  // INFER_KERNELS_REGIONS_H_
