#ifndef INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "import/tensorflow/checkpoint.h"
#include "import/tensorflow/flat_graph.h"

namespace infer::tf {

// The values of a SavedModel's variables. The checkpoint is opened when the first is read, so a
// model without any needs none.
class Variables {
 public:
  Variables(const FlatGraph& graph, std::string folder)
      : graph_(graph), folder_(std::move(folder)) {}

  absl::StatusOr<Tensor> Read(const FlatNode& variable, Budget& budget);

 private:
  absl::Status TraceRestoreOps();

  const FlatGraph& graph_;
  std::string folder_;
  std::optional<Checkpoint> checkpoint_;
  std::map<const NodeDef*, std::string> keys_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_VARIABLES_H_
