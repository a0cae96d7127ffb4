#ifndef INFER_SRC_IMPORT_KERAS_HDF5_DATASET_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_DATASET_H_

#include "import/keras/hdf5/objects.h"
#include "infer/tensor.h"

namespace infer::keras::hdf5 {

Tensor ReadDataset(Objects& objects, const ObjectHeader& header);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_DATASET_H_
