#ifndef INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_
#define INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "graph/expr.h"
#include "import/tensorflow/flat_graph.h"
#include "infer/load_options.h"

namespace infer::tf {

// What every graph and function of one model is translated with.
struct Environment {
  const GraphDef& graph;
  const LoadOptions& options;
  std::function<absl::StatusOr<Tensor>(const FlatNode& node)> read_variable;
  uint64_t& unseeded_ops;  // Counts them, so that each has a series of its own.
  int depth = 0;           // Of the functions of Ifs and Whiles.
};

using Feeds = std::map<Edge, Expr>;

// Translates the part of a graph that some outputs need. It follows Switch and Merge before it
// judges any op, so a branch that is not taken may hold anything.
class Translator {
 public:
  Translator(const Environment& environment, const FlatGraph& graph, Builder& builder, Feeds feeds,
             std::vector<Edge> outputs);

  // The Placeholders that the outputs may need and that are not fed, in the file's order.
  std::vector<Edge> Placeholders() const;
  void Feed(Edge edge, Expr value) { feeds_[edge] = value; }

  // One value for each output. Errors stick in the builder.
  Exprs Run();

  const Environment& environment() const { return environment_; }
  const FlatGraph& graph() const { return graph_; }
  Builder& builder() const { return *builders_.back(); }
  bool IsFed(Edge edge) const { return feeds_.contains(edge); }
  // A tensor that has been translated.
  Expr ValueOf(Edge edge) const;

 private:
  enum class State : uint8_t {
    kLive,
    kDead,     // In a branch that is not taken.
    kBlocked,  // Unsupported, or computed from what is.
  };
  struct Step {
    int node;
    bool needs_value;  // Otherwise only whether it would run matters.
  };
  struct Outcome {
    State state = State::kLive;
    Exprs values;
    int dead_output = -1;
  };

  std::vector<Edge> DataInputs(int node) const;
  std::vector<int> Predecessors(const Step& step) const;
  void Schedule();

  Exprs RunFrom(size_t first_step);
  Exprs RunBothWays(size_t step, Expr predicate);
  State StateOf(Edge edge) const;
  State StateOfInputs(const Step& step) const;
  Outcome Merge(const FlatNode& node) const;
  Outcome Compute(const Step& step);
  Exprs Outputs() const;
  Expr Captured(Expr value) const;

  const Environment& environment_;
  const FlatGraph& graph_;
  Feeds feeds_;
  std::vector<Edge> outputs_;
  std::vector<Step> steps_;
  std::vector<Outcome> outcomes_;  // By node.
  // One more of each inside every branch that RunBothWays is in.
  std::vector<Builder*> builders_;
  std::vector<std::pair<Expr, bool>> assumed_;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_
