#ifndef INFER_SRC_IMPORT_KERAS_HDF5_CHUNKS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_CHUNKS_H_

#include <cstdint>
#include <vector>

#include "import/keras/hdf5/array_type.h"
#include "import/keras/hdf5/filters.h"
#include "import/keras/hdf5/image.h"
#include "infer/tensor.h"

namespace infer::keras::hdf5 {

// Copies the chunks that were written to their places in `tensor`, which is not empty. `layout` is
// a message of that `version`, from after its class on.
void ReadChunks(Image& image, uint64_t version, Cursor layout, const Dataspace& space,
                const std::vector<Filter>& filters, Tensor& tensor);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_CHUNKS_H_
