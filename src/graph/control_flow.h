#ifndef INFER_SRC_GRAPH_CONTROL_FLOW_H_
#define INFER_SRC_GRAPH_CONTROL_FLOW_H_

#include <array>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "graph/builder.h"
#include "ops/op.h"

// The ops that own subgraphs. They have no kernel: an If whose condition follows from shapes is
// inlined at prepare, and the runtime steps through the others.

namespace infer::op {

struct Branch {
  // Null if the branch cannot run on operands of these shapes. Taking it then gives `error`.
  std::shared_ptr<const Graph> graph;
  absl::Status error;

  int input_count() const { return graph ? static_cast<int>(graph->inputs.size()) : 0; }
};

// (condition, the first branch's inputs..., the second's inputs...). The first runs if the
// condition, a single bool, is true.
struct If {
  static constexpr std::string_view kName = "If";
  static constexpr Arity kArity = {1, Arity::kMany};
  static constexpr bool kImpure = true;
  static constexpr bool kTakesStrings = true;

  std::array<Branch, 2> branches;

  Inferred Infer(Facts in) const;
  int FirstOperandOf(int branch) const { return 1 + (branch == 0 ? 0 : branches[0].input_count()); }
};

// (most_trips, condition, carried..., captured...) gives (carried..., stacked...).
// The body takes (i64 trip, condition, carried..., captured...), the first two as scalars, and
// gives (condition, carried..., rows...). The rows of all trips are stacked along a new first axis.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static constexpr Arity kArity = {2, Arity::kMany};
  static constexpr bool kImpure = true;
  static constexpr bool kTakesStrings = true;

  std::shared_ptr<const Graph> body;
  int carried = 0;

  Inferred Infer(Facts in) const;
};

}  // namespace infer::op

namespace infer {

// A branch that failed with kInvalidArgument fails only the runs that take it, unless both did.
// Both helpers give no results after an error.
ValueIds EmitIf(Builder& builder, ValueId condition, absl::StatusOr<Subgraph> if_true,
                absl::StatusOr<Subgraph> if_false);

// `most_trips` and `condition` may be kNoValue. The facts of the body's carried inputs must hold on
// every trip; Join finds such a fact.
ValueIds EmitLoop(Builder& builder, ValueId most_trips, ValueId condition, const ValueIds& carried,
                  absl::StatusOr<Subgraph> body);

// Replaces each graph that `op` owns by what `change` makes of it.
absl::Status ChangeSubgraphs(Op& op, absl::FunctionRef<absl::Status(Graph&)> change);

// The most that is true of both, which have the same type.
Fact Join(const Fact& a, const Fact& b);

}  // namespace infer

#endif  // INFER_SRC_GRAPH_CONTROL_FLOW_H_
