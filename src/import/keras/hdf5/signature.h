#ifndef INFER_SRC_IMPORT_KERAS_HDF5_SIGNATURE_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_SIGNATURE_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/files.h"

namespace infer::keras::hdf5 {

inline constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";

// It is at the start, or after a user block, whose size is a power of two from 512 on.
inline std::optional<uint64_t> FindSuperblock(const File& file) {
  for (uint64_t at = 0; at < file.size(); at = std::max<uint64_t>(512, 2 * at)) {
    if (file.ReadString(at, kSignature.size()).value_or("") == kSignature) return at;
  }
  return std::nullopt;
}

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_SIGNATURE_H_
