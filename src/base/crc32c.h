#ifndef INFER_SRC_BASE_CRC32C_H_
#define INFER_SRC_BASE_CRC32C_H_

#include <cstdint>
#include <string_view>

namespace infer {

// CRC-32C, rotated and offset as TensorFlow and LevelDB store it.
uint32_t MaskedCrc32c(std::string_view bytes);

}  // namespace infer

#endif  // INFER_SRC_BASE_CRC32C_H_
