#ifndef INFER_SRC_IMPORT_KERAS_HDF5_CHECKSUMS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_CHECKSUMS_H_

#include <cstdint>
#include <string_view>

namespace infer::keras::hdf5 {

// Bob Jenkins's hash, which guards the newer structures.
uint32_t Lookup3(std::string_view bytes);
// Over big-endian pairs of bytes, as the filter computes it.
uint32_t Fletcher32(std::string_view bytes);

// Always true under a fuzzer, which would otherwise never get past one.
inline bool ChecksumsAgree([[maybe_unused]] uint64_t stored, [[maybe_unused]] uint32_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return true;
#else
  return stored == computed;
#endif
}

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_CHECKSUMS_H_
