#ifndef INFER_SRC_IMPORT_TENSORFLOW_RESOURCES_H_
#define INFER_SRC_IMPORT_TENSORFLOW_RESOURCES_H_

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/expr.h"
#include "import/tensorflow/flat_graph.h"
#include "import/tensorflow/graph_reader.h"
#include "import/tensorflow/tables.h"
#include "import/tensorflow/variables.h"

namespace infer::tf {

// A model's variables, tables and assets, as TensorFlow's loader leaves them. Each is read when it
// is first needed.
//
// A handle is translated as a constant, which is known by the address of its elements. So it passes
// through calls, branches and loops as any constant does. A variable's is its saved value, and that
// is all there is to one that never changes.
class Resources {
 public:
  struct Resource {
    std::string name;
    Tensor handle;
    bool is_reference = false;  // A variable of TensorFlow 1, which any op may take for its value.
    int slot = -1;              // In a Scope's memory, once a write to it has been met.
    std::optional<Table> table;
  };

  Resources(const GraphModel& model, const FlatGraph& graph, const LoadOptions& options,
            BuildContext& context);

  // For a node that makes a variable or a table.
  absl::StatusOr<Tensor> HandleOf(const FlatNode& node);
  // Null for any other value.
  Resource* Find(Expr handle);

  // Gives the variable a slot. The graph must then be translated again, since what was read before
  // was taken for a constant.
  void NoteWrite(Resource& variable);
  const std::vector<const Resource*>& written() const { return written_; }
  // Whether it is working out what the init op does, whose writes are already in the values.
  bool is_loading() const { return loading_ != nullptr; }

  // Constants for the tensors that hold the assets' paths.
  std::map<Edge, Expr> AssetFeeds(Builder& builder) const;
  // The content of the file that such a constant names.
  absl::StatusOr<std::string> ReadAsset(Expr path) const;

 private:
  absl::StatusOr<Tensor> ValueOf(const FlatNode& variable);
  absl::StatusOr<Table> TableOf(const FlatNode& table);
  Exprs OperandsOf(const FlatNode& initializer, Builder& builder);

  const GraphModel& model_;
  const FlatGraph& graph_;
  const LoadOptions& options_;
  BuildContext& context_;
  Variables saved_;
  std::map<Variables::Identity, Resource> resources_;
  std::map<const void*, Resource*> by_handle_;
  std::vector<const Resource*> written_;
  const FlatNode* loading_ = nullptr;  // The initialiser whose operands are being found.
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_RESOURCES_H_
