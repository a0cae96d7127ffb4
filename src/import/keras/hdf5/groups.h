#ifndef INFER_SRC_IMPORT_KERAS_HDF5_GROUPS_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_GROUPS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "import/keras/hdf5/objects.h"

namespace infer::keras::hdf5 {

struct Link {
  enum class Kind : uint8_t { kHard, kSoft, kExternal };
  Kind kind = Kind::kHard;
  uint64_t address = kUndefined;  // Of a hard link's object.
  std::string_view path;          // Of a soft link's.
};

using Links = std::map<std::string_view, Link>;

// Nothing if the object is no group.
std::optional<Links> ReadLinks(Objects& objects, const ObjectHeader& header);

}  // namespace infer::keras::hdf5

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_GROUPS_H_
