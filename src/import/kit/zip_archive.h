#ifndef INFER_SRC_IMPORT_KIT_ZIP_ARCHIVE_H_
#define INFER_SRC_IMPORT_KIT_ZIP_ARCHIVE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "platform/files.h"

struct zip;

namespace infer {

class ZipArchive {
 public:
  static absl::StatusOr<ZipArchive> Open(const File& file);

  bool Has(const char* name) const;
  std::vector<std::string> Names() const;
  // A member whose checksum is right. One that is stored as it is, as Keras stores them, stays in
  // the file. Any other is unpacked into memory, or refused first if that would pass the budget.
  absl::StatusOr<File> Member(const char* name, const Budget& budget) const;

 private:
  std::shared_ptr<zip> zip_;
};

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_ZIP_ARCHIVE_H_
