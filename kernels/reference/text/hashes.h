#ifndef INFER_KERNELS_REFERENCE_TEXT_HASHES_H_
#define INFER_KERNELS_REFERENCE_TEXT_HASHES_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace infer::reference {

uint64_t MurmurHash64(std::string_view bytes, uint64_t seed);
uint64_t SipHash24(std::string_view bytes, const std::array<uint64_t, 2>& key);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_TEXT_HASHES_H_
