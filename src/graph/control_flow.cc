#include "graph/control_flow.h"

#include <limits>
#include <utility>

#include "base/errors.h"

namespace infer {
namespace {

absl::Status CheckSingle(const Fact& fact, ElementType type, std::string_view what) {
  if (fact.type == type && (!fact.is_static() || fact.count() == 1)) return absl::OkStatus();
  return Invalid(what, " must be one ", type, ", not ", ToString(fact));
}

// The graph's inputs must be the operands from `first` on.
absl::Status CheckOperands(const Graph& graph, Facts in, int first) {
  for (int i = 0; i < std::ssize(graph.inputs); ++i) {
    const Fact& wanted = graph.values[graph.inputs[i]];
    if (!in.has(first + i) || in[first + i].type != wanted.type) {
      return Invalid("input ", i, " of the subgraph needs an operand of type ", wanted.type);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ChangeSubgraphs(Op& op, absl::FunctionRef<absl::Status(Graph&)> change) {
  const auto replace = [&](std::shared_ptr<const Graph>& graph) {
    if (graph == nullptr) return absl::OkStatus();
    Graph changed = *graph;
    INFER_RETURN_IF_ERROR(change(changed));
    graph = std::make_shared<const Graph>(std::move(changed));
    return absl::OkStatus();
  };
  if (const auto* choice = op.As<op::If>()) {
    op::If changed = *choice;
    for (op::Branch& branch : changed.branches) INFER_RETURN_IF_ERROR(replace(branch.graph));
    op = std::move(changed);
  } else if (const auto* loop = op.As<op::Loop>()) {
    op::Loop changed = *loop;
    INFER_RETURN_IF_ERROR(replace(changed.body));
    op = std::move(changed);
  }
  return absl::OkStatus();
}

Fact Join(const Fact& a, const Fact& b) {
  if (!a.ranked || !b.ranked || a.rank() != b.rank()) return Fact::Unranked(a.type);
  Fact joined = a.Like();
  for (int i = 0; i < a.rank(); ++i) {
    if (a.shape[i] != b.shape[i]) joined.shape[i] = kUnknownDim;
  }
  return joined;
}

Inferred op::If::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckSingle(in[0], ElementType::kBool, "the condition"));
  if (!branches[0].graph && !branches[1].graph) return branches[0].error;
  std::vector<Fact> results;
  for (int index = 0; index < 2; ++index) {
    const Graph* graph = branches[index].graph.get();
    if (graph == nullptr) continue;
    INFER_RETURN_IF_ERROR(CheckOperands(*graph, in, FirstOperandOf(index)));
    if (index == 0 || !branches[0].graph) {
      for (const ValueId id : graph->outputs) results.push_back(graph->values[id].Like());
      continue;
    }
    if (graph->outputs.size() != results.size()) {
      return Invalid("the branches give ", results.size(), " and ", graph->outputs.size(),
                     " results");
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const Fact& other = graph->values[graph->outputs[i]];
      if (other.type != results[i].type) {
        return Invalid("result ", i, " is ", results[i].type, " in one branch and ", other.type,
                       " in the other");
      }
      results[i] = Join(results[i], other);
    }
  }
  return results;
}

Inferred op::Loop::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckSingle(in[0], ElementType::kI64, "the trip count"));
  INFER_RETURN_IF_ERROR(CheckSingle(in[1], ElementType::kBool, "the condition"));
  if (std::ssize(body->inputs) != in.size() || std::ssize(body->outputs) < 1 + carried) {
    return Invalid("a body with ", body->inputs.size(), " inputs and ", body->outputs.size(),
                   " outputs does not fit ", in.size(), " operands, ", carried, " of them carried");
  }
  INFER_RETURN_IF_ERROR(CheckOperands(*body, in, 0));
  INFER_RETURN_IF_ERROR(
      CheckSingle(body->values[body->outputs[0]], ElementType::kBool, "the body's condition"));
  std::vector<Fact> results;
  for (int i = 0; i + 1 < std::ssize(body->outputs); ++i) {
    Fact fact = body->values[body->outputs[i + 1]].Like();
    if (i < carried) {
      if (fact.type != in[i + 2].type) {
        return Invalid("carried value ", i, " changes from ", in[i + 2].type, " to ", fact.type);
      }
      fact = Join(fact, in[i + 2]);
    } else if (fact.ranked) {
      fact.shape.insert(fact.shape.begin(), kUnknownDim);
    }
    results.push_back(std::move(fact));
  }
  return results;
}

ValueIds EmitIf(Builder& builder, ValueId condition, absl::StatusOr<Subgraph> if_true,
                absl::StatusOr<Subgraph> if_false) {
  op::If op;
  ValueIds operands = {condition};
  for (int index = 0; index < 2; ++index) {
    absl::StatusOr<Subgraph>& branch = index == 0 ? if_true : if_false;
    op.branches[index].error = branch.status();
    if (branch.ok()) {
      operands.insert(operands.end(), branch->captures.begin(), branch->captures.end());
      op.branches[index].graph = std::make_shared<const Graph>(std::move(branch->graph));
    } else if (!absl::IsInvalidArgument(branch.status())) {
      builder.Fail(branch.status());
    }
  }
  return builder.EmitAll(std::move(op), operands, 0);
}

ValueIds EmitLoop(Builder& builder, ValueId most_trips, ValueId condition, const ValueIds& carried,
                  absl::StatusOr<Subgraph> body) {
  builder.Fail(body.status());
  if (!builder.ok()) return {};
  ValueIds operands = {most_trips, condition};
  if (most_trips == kNoValue) {
    operands[0] = builder.Constant(Tensor::Scalar(std::numeric_limits<int64_t>::max()));
  }
  if (condition == kNoValue) operands[1] = builder.Constant(Tensor::Scalar(true));
  operands.insert(operands.end(), carried.begin(), carried.end());
  operands.insert(operands.end(), body->captures.begin(), body->captures.end());
  return builder.EmitAll(op::Loop{std::make_shared<const Graph>(std::move(body->graph)),
                                  static_cast<int>(carried.size())},
                         operands, 0);
}

}  // namespace infer
