#ifndef INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"

namespace infer::keras {

// An HDF5 file in memory. Nothing outside it is ever read, and nothing is printed.
//
// The HDF5 library brings curl and OpenSSL with it, so it is loaded when the first file is opened.
// It need not be built for threads: all calls into it take turns.
class Hdf5File {
 public:
  // `bytes` must outlive the file.
  static absl::StatusOr<std::unique_ptr<Hdf5File>> Open(std::string_view bytes, Budget& budget);
  ~Hdf5File();
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;

  // Whether there is a link of that name, wherever it leads.
  bool Has(const std::string& path) const;
  // The strings in an attribute of a group, and kNotFound if it has no such attribute.
  absl::StatusOr<std::vector<std::string>> Strings(const std::string& path,
                                                   const std::string& attribute) const;
  absl::StatusOr<Tensor> Dataset(const std::string& path) const;

 private:
  Hdf5File(std::string_view bytes, Budget& budget) : bytes_(bytes), budget_(budget) {}

  std::string_view bytes_;
  Budget& budget_;
  int64_t file_ = -1;
  int64_t link_access_ = -1;
};

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_
