#ifndef INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_
#define INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/expr.h"
#include "import/tensorflow/flat_graph.h"
#include "import/tensorflow/frames.h"
#include "import/tensorflow/schedule.h"
#include "import/tensorflow/scope.h"
#include "infer/load_options.h"

namespace infer::tf {

// What every graph and function of one model is translated with.
struct Environment {
  const GraphDef& graph;
  const LoadOptions& options;
  uint64_t& unseeded_ops;    // Counts them, so that each has a series of its own.
  bool joins_lists = false;  // Some op concatenates a list, whose items may then differ in length.
  int depth = 0;             // Of the functions of Ifs and Whiles.
};

using Feeds = std::map<Edge, Expr>;

// Translates the part of a graph that some outputs need. It follows Switch and Merge before it
// judges any op, so a branch that is not taken may hold anything.
//
// TensorFlow 1's branches and loops get translators of their own on the same graph, which take what
// this one has done as given. That part is in translator_flow.cc.
class Translator {
 public:
  Translator(const Environment& environment, const FlatGraph& graph, Scope& scope, Feeds feeds,
             std::vector<Edge> outputs);

  // The Placeholders that the outputs may need and that are not fed, in the file's order.
  std::vector<Edge> Placeholders() const;
  void Feed(Edge edge, Expr value) { feeds_[edge] = value; }

  // One value for each output. Errors stick in the builder.
  Exprs Run();

  const Environment& environment() const { return environment_; }
  const FlatGraph& graph() const { return graph_; }
  Scope& scope() const { return scope_; }
  Builder& builder() const { return scope_.builder; }
  bool IsFed(Edge edge) const { return FeedOf(edge) != nullptr; }

  // A tensor that has been translated. A variable comes as its handle.
  Expr ValueOf(Edge edge) const;

 private:
  // Of two inputs, the later of these decides.
  enum class State : uint8_t {
    kLive,
    kBlocked,  // Unsupported, or computed from what is.
    kPending,  // In a branch that a Run may or may not take.
    kDead,     // In a branch that is not taken.
  };

  // What a pending tensor depends on.
  struct Guard {
    Expr predicate;
    Edge origin;  // Of the predicate.
    bool truth = false;
  };

  struct Outcome {
    State state = State::kLive;
    Guard guard;
    Exprs values;
    int dead_output = -1;
    bool forks = false;  // A Switch whose first output is pending on false, and the second on true.
  };

  // The Merges that wait for one predicate.
  struct Choice {
    Guard guard;
    std::vector<int> merges;
  };

  // For a branch, or for a loop's condition or body.
  Translator(const Translator& outer, Scope& scope, Feeds feeds, std::vector<Edge> outputs,
             std::vector<int> effects);

  const Expr* FeedOf(Edge edge) const;
  const Outcome* OutcomeOf(int node) const;
  Outcome StateOf(Edge edge) const;
  Outcome StateOfInputs(const Schedule::Step& step) const;
  Schedule MakeSchedule();
  std::optional<Exprs> TakeSteps();
  Outcome Compute(const Schedule::Step& step);
  Exprs Outputs();

  Expr PredicateOf(int node) const;
  bool IsFlag(const Guard& guard) const;
  Outcome Switch(int node);
  Outcome Merge(int node);
  std::vector<int> Resolve(bool only_if_whole);
  Exprs Branch(const Guard& guard, const std::vector<Edge>& outputs,
               const std::vector<int>& effects);
  Outcome Exit(int node);
  bool IsList(Edge edge) const;

  const Environment& environment_;
  const FlatGraph& graph_;
  Scope& scope_;
  const Translator* outer_ = nullptr;
  std::shared_ptr<Frames> frames_;
  Feeds feeds_;
  std::vector<Edge> outputs_;
  std::vector<int> effects_;
  std::vector<std::pair<Expr, bool>> assumed_;  // The predicates of the branches that this is in.
  std::unordered_map<int, Outcome> outcomes_;
  Schedule schedule_;
  std::map<int, Exprs> exits_;         // What the loops that have been built give.
  std::map<ValueId, Choice> choices_;  // By predicate.
  std::map<Edge, int> switches_left_;  // By the origin of their predicate.
  std::set<int> writes_made_;
};

// For the nodes that only pass a tensor on, which has the type that it has.
absl::Status CheckRouting(const FlatNode& node);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_TRANSLATOR_H_
