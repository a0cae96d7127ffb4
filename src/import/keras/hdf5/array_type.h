#ifndef INFER_SRC_IMPORT_KERAS_HDF5_ARRAY_TYPE_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_ARRAY_TYPE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "import/keras/hdf5/image.h"
#include "infer/element_type.h"
#include "infer/shape.h"

// The type and the shape of a dataset or an attribute.

namespace infer::keras::hdf5 {

struct Datatype {
  uint64_t size = 0;
  std::optional<ElementType> number;
  bool big_endian = false;
  bool fixed_string = false;
  bool variable_string = false;
};
Datatype ReadDatatype(Cursor message);

struct Dataspace {
  Shape shape;
  std::vector<uint64_t> largest;  // What it may grow to; kUndefined where there is no limit.
  int64_t count = 0;              // 0 for a null dataspace, which has no shape.
};
Dataspace ReadDataspace(Cursor message);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_ARRAY_TYPE_H_
