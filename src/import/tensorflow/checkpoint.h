#ifndef INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_
#define INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "import/tensorflow/sorted_table.h"
#include "platform/files.h"

namespace infer::tf {

// The variables/ folder of a SavedModel: a sorted table that says where each tensor is, and shards.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Open(const std::string& model_folder, Budget& budget);

  // The part that `slice` names in RestoreV2's words, or all if it is empty, however the tensor was
  // cut when it was saved. Verifies the checksums.
  absl::StatusOr<Tensor> Read(const std::string& key, std::string_view slice, Budget& budget);

 private:
  struct Entry;

  absl::StatusOr<Entry> Find(const std::string& key, std::string_view name) const;
  absl::StatusOr<Tensor> ReadStored(const Entry& entry, Budget& budget);
  static absl::StatusOr<Tensor> ReadStrings(const File& file, const Entry& entry, Budget& budget);
  absl::Status KeepPiece(const std::string& key, const Entry& entry, const Budget& budget);

  std::string folder_;
  int64_t shard_count_ = 0;
  TableRows entries_;
  std::map<int64_t, File> shards_;
  // The last tensor that a part was cut from. Its neighbours are usually asked for next.
  std::string piece_key_;
  Tensor piece_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_CHECKPOINT_H_
