#ifndef INFER_KERNELS_CODECS_OPTIONAL_LIBRARY_H_
#define INFER_KERNELS_CODECS_OPTIONAL_LIBRARY_H_

#include <absl/status/statusor.h>

#include <string_view>

#include "base/errors.h"
#include "platform/imports.h"

namespace infer::codecs {

// For a library that was missing when libinfer was built.
inline absl::Status BuiltWithout(std::string_view package) {
  return Unsupported("this libinfer was built without ", package, "; install it and build again");
}

// The process's table of functions from `file`, which `package` installs.
template <typename Table>
absl::StatusOr<const Table*> Loaded(const char* file, std::string_view package) {
  const absl::StatusOr<Table>& table =
      ImportOnce<Table>(file, [](Table&) { return absl::OkStatus(); });
  if (table.ok()) return &*table;
  return Annotate(table.status(), Cat("install ", package));
}

}  // namespace infer::codecs

#endif  // INFER_KERNELS_CODECS_OPTIONAL_LIBRARY_H_
