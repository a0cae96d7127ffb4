#ifndef INFER_SRC_GRAPH_GRAPH_H_
#define INFER_SRC_GRAPH_GRAPH_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ops/fact.h"
#include "ops/op.h"

namespace infer {

using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;  // An optional operand that is left out.
using ValueIds = absl::InlinedVector<ValueId, 4>;

// The nodes of the model's file that a node stands for, such as "Conv 'conv1'". May be null.
using Sources = std::shared_ptr<const std::vector<std::string>>;
Sources MergeSources(const Sources& first, const Sources& second);

struct Node {
  Op op;
  ValueIds inputs;
  ValueIds outputs;
  Sources sources;
};

// What to call the node in a message.
std::string Describe(const Node& node);

// What a model means, with nothing about this CPU. Nodes are in an order in which they can run, and
// each value is a constant, an input or the result of exactly one node. A Builder makes one.
struct Graph {
  std::vector<Fact> values;  // By ValueId.
  std::vector<Node> nodes;
  ValueIds inputs;
  ValueIds outputs;

  // How often each value is an operand or an output.
  std::vector<int> CountUses() const;
};

// Gathers the facts of `ids`, to be viewed as Facts while it and the graph's values stay put.
class FactList {
 public:
  FactList(const Graph& graph, const ValueIds& ids) {
    for (const ValueId id : ids) facts_.push_back(id == kNoValue ? nullptr : &graph.values[id]);
  }
  operator Facts() const { return {facts_}; }

 private:
  absl::InlinedVector<const Fact*, 8> facts_;
};

// Drops the nodes and values that no output needs, and renumbers the rest. Inputs stay.
void RemoveUnused(Graph& graph);

// Checks the order, that every value has one source, and that the facts follow from the rules.
absl::Status Verify(const Graph& graph);

// One line for each node.
std::string ToString(const Graph& graph);

}  // namespace infer

#endif  // INFER_SRC_GRAPH_GRAPH_H_
