#ifndef INFER_SRC_PASSES_REWRITER_H_
#define INFER_SRC_PASSES_REWRITER_H_

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/builder.h"
#include "graph/expr.h"

namespace infer {

// Copies a graph node by node into a new builder, which infers and folds afresh, and lets rules
// replace each node on the way. A rule looks back from its node at what is already rewritten, so
// one sweep does all that a run of rules can. An If on a constant is replaced by its branch.
class Rewriter {
 public:
  // Returns what stands for the node's one result, or nothing to leave the node to the next rule.
  // `node.inputs` are values of the new graph; `result` is the fact that the node would have there.
  using Rule = Expr (*)(Rewriter& rewriter, const Node& node, const Fact& result);

  // A rule that needs more than the graph.
  using BoundRule = std::function<Expr(Rewriter&, const Node&, const Fact&)>;

  // A constant is freed as soon as it is no longer needed, unless the caller still holds it.
  static absl::StatusOr<Graph> Run(Graph graph, std::span<const Rule> rules, BuildContext& context);
  static absl::StatusOr<Graph> RunOne(Graph graph, BoundRule rule, BuildContext& context);

  // The same for inputs that are known better: their shapes, and for some their values. The new
  // graph has the same inputs, but does not read those with a value.
  static absl::StatusOr<Graph> Specialize(const Graph& graph, std::span<const Fact> inputs,
                                          std::span<const Rule> rules, BuildContext& context);

  Builder& builder() { return builder_; }
  Expr expr(ValueId id) { return {builder_, id}; }
  // As Builder::fact, the reference lasts until the next value is added.
  const Fact& fact(ValueId id) const { return builder_.fact(id); }
  // How often `id` is read, in what is rewritten and in what is still to come.
  int uses(ValueId id) const { return uses_[id]; }

  // A copy of a node of the new graph, with its attributes.
  template <typename T>
  struct Found {
    T op;
    ValueIds inputs;
    Sources sources;

    ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  };
  // The node that computes `id`, if it is a T with one result.
  template <typename T>
  std::optional<Found<T>> Producer(ValueId id) const {
    const Node* node = builder_.producer(id);
    if (node == nullptr || node->op.As<T>() == nullptr || node->outputs.size() != 1) return {};
    return Found<T>{*node->op.As<T>(), node->inputs, node->sources};
  }
  // The same, if nothing else reads `id`, so that fusing it repeats no work.
  template <typename T>
  std::optional<Found<T>> SoleProducer(ValueId id) const {
    return id != kNoValue && uses(id) == 1 ? Producer<T>(id) : std::nullopt;
  }

  // The nodes emitted from now on stand for `sources` too.
  void Absorb(const Sources& sources) {
    builder_.SetSources(MergeSources(sources, builder_.sources()));
  }
  Expr Emit(const Op& op, const ValueIds& inputs) { return expr(builder_.Emit(op, inputs)); }

 private:
  Rewriter(BoundRule rule, BuildContext& context) : builder_(context), rule_(std::move(rule)) {}

  // `owned`, if not null, is `graph` itself, and gives up its constants.
  ValueIds Copy(const Graph& graph, Graph* owned, const ValueIds& inputs);
  ValueIds Replace(const Node& node);
  ValueIds Inline(const Node& node);
  void AddUses(ValueId id, int count);
  void CountNewNodes();
  void Drop(ValueIds ids);

  Builder builder_;
  BoundRule rule_;
  std::vector<int> uses_;
  size_t counted_nodes_ = 0;
};

}  // namespace infer

#endif  // INFER_SRC_PASSES_REWRITER_H_
