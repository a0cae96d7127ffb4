#ifndef INFER_KERNELS_CODECS_LITTLE_ENDIAN_H_
#define INFER_KERNELS_CODECS_LITTLE_ENDIAN_H_

#include <cstddef>
#include <cstring>
#include <string_view>

namespace infer::codecs {

// The caller has checked that the bytes reach that far.
template <typename T>
T NumberAt(std::string_view bytes, size_t offset) {
  T number;
  std::memcpy(&number, bytes.data() + offset, sizeof(T));
  return number;
}

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_LITTLE_ENDIAN_H_
