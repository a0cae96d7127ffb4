#ifndef INFER_SRC_IMPORT_KERAS_HDF5_ATTRIBUTES_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_ATTRIBUTES_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "import/keras/hdf5/objects.h"

namespace infer::keras::hdf5 {

struct Attribute {
  HeaderMessage type;
  HeaderMessage space;
  std::string_view values;
};

using Attributes = std::map<std::string_view, Attribute>;

Attributes ReadAttributes(Objects& objects, const ObjectHeader& header);
std::vector<std::string> ReadStrings(Objects& objects, const Attribute& attribute);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_ATTRIBUTES_H_
