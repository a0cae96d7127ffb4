#ifndef INFER_SRC_IMPORT_KERAS_HDF5_BTREES_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_BTREES_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "import/keras/hdf5/image.h"

// Both kinds of B-tree are only ever read whole.

namespace infer::keras::hdf5 {

// Version 1: what the leaves point to, each with the key before it.
void WalkBtree1(Image& image, uint64_t address, uint64_t key_size,
                absl::FunctionRef<void(Cursor key, uint64_t child)> visit);

// Version 2: every record.
void WalkBtree2(Image& image, uint64_t address, absl::FunctionRef<void(Cursor record)> visit);

// The bytes that HDF5 takes for a number that is at most `limit`.
uint64_t BytesFor(uint64_t limit);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_BTREES_H_
