#ifndef INFER_SRC_IMPORT_TENSORFLOW_FLAT_GRAPH_H_
#define INFER_SRC_IMPORT_TENSORFLOW_FLAT_GRAPH_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "import/tensorflow/graph_def.h"

namespace infer::tf {

// One output of a node.
struct Edge {
  int node = 0;
  int output = 0;

  auto operator<=>(const Edge&) const = default;
};

struct FlatNode {
  const NodeDef* def = nullptr;
  std::string_view op;
  std::string name;  // Inside a function: the call's name, a slash and the node's own.
  std::vector<Edge> inputs;
  std::vector<int> controls;
  // Why it cannot run. That matters only if it is needed.
  absl::Status fault;
  bool in_function = false;
  bool writes = false;  // It changes a variable or a table, itself or in a function of its own.
  bool follows_write = false;  // It waits for such a node. Only set in graphs with a Merge.
  // A call or IdentityN becomes a NoOp, followed by an Identity for each of its `parts`. So one
  // result can be had without the others. `part` counts those Identities.
  int parts = 0;
  int part = -1;

  // TensorFlow 1's routing ops, which each have a twin for references.
  bool Is(std::string_view name) const {
    return op == name || (op.starts_with("Ref") && op.substr(3) == name);
  }
};

// A graph or function with its calls inlined and its names resolved. It points into the GraphDef.
class FlatGraph {
 public:
  // The function's arguments are the first nodes.
  static absl::StatusOr<FlatGraph> Of(const GraphDef& graph, const Function& function,
                                      Budget& budget, const Attrs& bindings = {});
  // One of the functions that an attribute of an If, a Case or a While names.
  static absl::StatusOr<FlatGraph> OfFunction(const GraphDef& graph, const Attr& functions,
                                              size_t index, Budget& budget);

  int size() const { return static_cast<int>(nodes_.size()); }
  const FlatNode& operator[](int index) const { return nodes_[index]; }
  int argument_count() const { return argument_count_; }
  const std::vector<Edge>& results() const { return results_; }
  const std::vector<int>& effects() const { return effects_; }

  // "node" or "node:1". Inside functions, an ending of the name is enough if it is the only one.
  absl::StatusOr<Edge> Find(std::string_view name) const;
  std::string NameOf(Edge edge) const;
  // Goes back through Identity nodes.
  Edge Origin(Edge edge) const;

  // What the attributes say of a tensor, which may be nothing.
  DataType TypeOf(Edge edge) const;
  PartialShape DeclaredShape(Edge edge) const;

  // The nodes whose values `outputs` are computed from, stopping at `cut`.
  std::vector<int> Ancestors(const std::vector<Edge>& outputs, const std::set<Edge>& cut) const;

 private:
  friend class Inliner;

  void MarkFollowersOfWrites();

  std::vector<FlatNode> nodes_;
  std::vector<std::shared_ptr<const NodeDef>> bound_;  // Nodes whose placeholders were filled in.
  std::map<std::string, int, std::less<>> by_name_;
  int argument_count_ = 0;
  std::vector<Edge> results_;
  std::vector<int> effects_;
  int64_t version_ = 0;
};

// Whether the op itself changes the variable or table that is its first operand.
bool WritesResource(std::string_view op);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_FLAT_GRAPH_H_
