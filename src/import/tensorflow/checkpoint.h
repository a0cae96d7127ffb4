#ifndef INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_
#define INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "platform/files.h"

namespace infer::tf {

// The variables/ folder of a SavedModel: a sorted table that says where each tensor is, and shards.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Open(const std::string& model_folder, Budget& budget);

  // Verifies the tensor's checksum.
  absl::StatusOr<Tensor> Read(const std::string& key, Budget& budget);

 private:
  absl::Status ReadEntry(std::string_view entry, Budget& budget, Tensor& tensor);

  std::string folder_;
  std::map<std::string, std::string> entries_;
  std::map<int64_t, File> shards_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_
