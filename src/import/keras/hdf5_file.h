#ifndef INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_
#define INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "platform/files.h"

namespace infer::keras {

// An HDF5 file, as h5py writes one: in the old layout or the latest, after a user block
// or not, with datasets that are compact, contiguous or chunked, and gzipped or not, in either byte
// order. Nothing outside it is ever read, and time and memory follow its size.
class Hdf5File {
 public:
  // Reads the tree of groups.
  static absl::StatusOr<std::unique_ptr<Hdf5File>> Open(const File& file, Budget& budget);
  ~Hdf5File();

  // Whether there is a link of that name, wherever it leads.
  bool Has(const std::string& path) const;
  bool IsGroup(const std::string& path) const;
  // The names in a group, sorted.
  absl::StatusOr<std::vector<std::string>> Children(const std::string& path) const;
  // The strings in an attribute of a group or a dataset, and kNotFound if it has no such attribute.
  absl::StatusOr<std::vector<std::string>> Strings(const std::string& path,
                                                   const std::string& attribute) const;
  absl::StatusOr<Tensor> Dataset(const std::string& path) const;

 private:
  class Tree;
  explicit Hdf5File(std::unique_ptr<Tree> tree);

  std::unique_ptr<Tree> tree_;
};

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_HDF5_FILE_H_
