#ifndef INFER_SRC_GRAPH_BUILDER_H_
#define INFER_SRC_GRAPH_BUILDER_H_

#include <string>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "graph/folding.h"
#include "graph/graph.h"

namespace infer {

// A graph for an If or a Loop. Its last inputs are the `captures`, values of the enclosing graph.
struct Subgraph {
  Graph graph;
  ValueIds captures;
};

// Makes a Graph node by node, applying each op's rule and folding constants on the way.
//
// The first error sticks: later calls do nothing and give kNoValue, whose fact is an unranked f32,
// and Finish reports it under the name of the source node. So a translation can be written as plain
// expressions and checked once.
class Builder {
 public:
  explicit Builder(BuildContext& context) : context_(&context) {}
  // A builder for a subgraph of this one, which must outlive it and stay in place.
  Builder Nested();

  Builder(Builder&&) = default;

  // Names the nodes that follow.
  void SetSource(std::string name);
  void SetSources(Sources sources) { sources_ = std::move(sources); }
  const Sources& sources() const { return sources_; }

  ValueId Input(const Fact& fact);
  ValueId Constant(const absl::StatusOr<Tensor>& value);
  ValueId Constant(Fact fact);
  // In a nested builder, the enclosing one's value `outer`.
  ValueId Capture(ValueId outer);
  // The same for a value of any builder that encloses this one, or of this one itself.
  ValueId Capture(const Builder& owner, ValueId id) {
    return &owner == this ? id : Capture(parent_->Capture(owner, id));
  }

  // The op's first result.
  ValueId Emit(const Op& op, const ValueIds& inputs) { return EmitAll(op, inputs).front(); }
  // All of them. After an error there are `at_least` results, each kNoValue.
  ValueIds EmitAll(const Op& op, ValueIds inputs, size_t at_least = 1);

  // The reference lasts until the next value is added.
  const Fact& fact(ValueId id) const;
  // The node that computes `id`, or null. It lasts until the next node is added.
  const Node* producer(ValueId id) const;
  const Graph& graph() const { return graph_; }
  // Frees a constant that no node has used or will use.
  void Release(ValueId id) { graph_.values[id] = graph_.values[id].Like(); }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Records `error` unless it is OK or not the first. Returns kNoValue.
  ValueId Fail(const absl::Status& error);

  BuildContext& context() const { return *context_; }
  Budget& budget() const { return context_->budget; }

  // Drops what the outputs do not need. The builder is spent afterwards.
  absl::StatusOr<Graph> Finish(const ValueIds& outputs);
  absl::StatusOr<Subgraph> FinishNested(const ValueIds& outputs);

 private:
  ValueId AddValue(Fact fact);
  absl::StatusOr<ValueIds> TryEmit(const Op& op, ValueIds inputs);

  BuildContext* context_;
  Graph graph_;
  std::vector<int> producers_;  // By value: a node's index, or -1.
  Sources sources_;
  absl::Status status_;

  Builder* parent_ = nullptr;
  int depth_ = 0;
  std::unordered_map<ValueId, ValueId> captured_;  // From the outer value to the inner.
  ValueIds outer_captures_;
  ValueIds inner_captures_;
};

}  // namespace infer

#endif  // INFER_SRC_GRAPH_BUILDER_H_
