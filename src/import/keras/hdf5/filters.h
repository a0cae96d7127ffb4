#ifndef INFER_SRC_IMPORT_KERAS_HDF5_FILTERS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_FILTERS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "import/keras/hdf5/image.h"

namespace infer::keras::hdf5 {

enum class Filter : uint8_t { kDeflate = 1, kShuffle, kFletcher32 };

// In the order in which they were applied. Any other filter is refused.
std::vector<Filter> ReadFilters(Cursor message);

// Undoes those whose bits are not set in `skipped`, which must give exactly `size` bytes.
std::string Unfilter(std::string_view stored, const std::vector<Filter>& filters, uint64_t skipped,
                     uint64_t size, uint64_t element_size);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_FILTERS_H_
