#ifndef INFER_SRC_IMPORT_KERAS_HDF5_ADDRESS_ARRAYS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_ADDRESS_ARRAYS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "import/keras/hdf5/image.h"

// The two kinds of array in which the newer layout lists a dataset's chunks.

namespace infer::keras::hdf5 {

using VisitEntry = absl::FunctionRef<void(uint64_t index, Cursor entry)>;

// Both leave out the blocks and pages that were never written.
void WalkFixedArray(Image& image, uint64_t address, VisitEntry visit);
void WalkExtensibleArray(Image& image, uint64_t address, VisitEntry visit);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_ADDRESS_ARRAYS_H_
