#ifndef INFER_SRC_IMPORT_KERAS_ZIP_ARCHIVE_H_
#define INFER_SRC_IMPORT_KERAS_ZIP_ARCHIVE_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/budget.h"

struct zip;

namespace infer::keras {

// A zip file in memory.
class ZipArchive {
 public:
  // `bytes` must outlive the archive.
  static absl::StatusOr<ZipArchive> Open(std::string_view bytes);

  bool Has(const char* member) const;
  // Refuses a member that would pass the budget before unpacking any of it.
  absl::StatusOr<std::string> Read(const char* member, const Budget& budget) const;

 private:
  std::shared_ptr<zip> zip_;
};

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_ZIP_ARCHIVE_H_
