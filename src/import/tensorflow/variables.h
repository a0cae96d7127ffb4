#ifndef INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "import/tensorflow/checkpoint.h"
#include "import/tensorflow/flat_graph.h"

namespace infer::tf {

// The saved values of a SavedModel's variables and tables. The checkpoint is opened when the first
// is read, so a model without any needs none. What is saved and never read is no fault: a
// checkpoint serves every signature, and training too, and each variable that is read has been
// matched by its key.
class Variables {
 public:
  Variables(const FlatGraph& graph, const LoadingOps& loading, std::string folder);

  // What the restore op gives it.
  absl::StatusOr<Tensor> Read(const FlatNode& variable, Budget& budget);
  // The keys and values that the restore op gives a table, or no tensors.
  absl::StatusOr<std::vector<Tensor>> ReadTable(const FlatNode& table, Budget& budget);

  // The nodes by which the init op changes either afterwards.
  std::vector<int> InitializersOf(const FlatNode& resource) const;

  // A resource's node, or the name that it shares with others.
  using Identity = std::pair<const NodeDef*, std::string>;
  static Identity IdentityOf(const FlatNode& resource) { return IdentitiesOf(resource).back(); }

 private:
  struct Source {
    std::string key;
    std::string slice;

    bool operator==(const Source&) const = default;
  };

  static std::vector<Identity> IdentitiesOf(const FlatNode& variable);
  std::vector<int> NodesRunBy(const std::string& target) const;
  void TraceRestoreOps(const Budget& budget);
  absl::StatusOr<Tensor> ReadSaved(const Source& source, Budget& budget);
  absl::StatusOr<Source> SourceOf(const FlatNode& variable) const;

  const FlatGraph& graph_;
  const LoadingOps& loading_;
  std::string folder_;
  std::optional<Checkpoint> checkpoint_;
  std::multimap<Identity, Source> sources_;
  bool has_restore_op_ = false;
  bool is_traced_ = false;
  std::map<Identity, std::array<Source, 2>> table_sources_;
  std::multimap<Identity, int> initializers_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_
