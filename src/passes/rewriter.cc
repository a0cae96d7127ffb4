#include "passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"

namespace infer {
namespace {

auto FirstOf(std::span<const Rewriter::Rule> rules) {
  return [rules](Rewriter& r, const Node& node, const Fact& fact) -> Expr {
    for (const Rewriter::Rule rule : rules) {
      if (const Expr result = rule(r, node, fact)) return result;
      r.builder().SetSources(node.sources);
    }
    return {};
  };
}

}  // namespace

absl::StatusOr<Graph> Rewriter::Run(Graph graph, std::span<const Rule> rules,
                                    BuildContext& context) {
  return RunOne(std::move(graph), FirstOf(rules), context);
}

absl::StatusOr<Graph> Rewriter::RunOne(Graph graph, BoundRule rule, BuildContext& context) {
  Rewriter rewriter(std::move(rule), context);
  ValueIds inputs;
  for (const ValueId id : graph.inputs) inputs.push_back(rewriter.builder_.Input(graph.values[id]));
  return rewriter.builder_.Finish(rewriter.Copy(graph, &graph, inputs));
}

absl::StatusOr<Graph> Rewriter::Specialize(const Graph& graph, std::span<const Fact> inputs,
                                           std::span<const Rule> rules, BuildContext& context) {
  Rewriter rewriter(FirstOf(rules), context);
  ValueIds ids;
  for (const Fact& fact : inputs) {
    ids.push_back(rewriter.builder_.Input(fact));
    if (fact.is_known()) ids.back() = rewriter.builder_.Constant(fact);
  }
  return rewriter.builder_.Finish(rewriter.Copy(graph, nullptr, ids));
}

// Each result leaves with one use, which is the caller's.
ValueIds Rewriter::Copy(const Graph& graph, Graph* owned, const ValueIds& inputs) {
  const std::vector<int> old_uses = graph.CountUses();
  std::vector<ValueId> renamed(graph.values.size(), kNoValue);
  const auto define = [&](ValueId old_id, ValueId new_id) {
    renamed[old_id] = new_id;
    AddUses(new_id, old_uses[old_id]);
  };
  const auto rename = [&](ValueIds ids) {
    for (ValueId& id : ids) {
      if (id == kNoValue) continue;
      if (renamed[id] == kNoValue) {
        define(id, builder_.Constant(owned != nullptr ? std::exchange(owned->values[id], {})
                                                      : graph.values[id]));
      }
      id = renamed[id];
    }
    return ids;
  };

  for (size_t i = 0; i < inputs.size(); ++i) define(graph.inputs[i], inputs[i]);
  for (const Node& old_node : graph.nodes) {
    const Node node = {old_node.op, rename(old_node.inputs), old_node.outputs, old_node.sources};
    if (!builder_.ok()) return {};
    builder_.SetSources(node.sources);
    const ValueIds results = Replace(node);
    if (!builder_.ok()) return {};
    CountNewNodes();
    for (size_t i = 0; i < results.size(); ++i) define(old_node.outputs[i], results[i]);
    Drop(node.inputs);
  }
  return rename(graph.outputs);
}

ValueIds Rewriter::Replace(const Node& node) {
  if (node.op.As<op::If>() != nullptr && fact(node.inputs[0]).value &&
      fact(node.inputs[0]).count() == 1) {
    return Inline(node);
  }
  const auto is_known = [&](ValueId id) { return id == kNoValue || fact(id).is_known(); };
  if (node.outputs.size() == 1 && !std::ranges::all_of(node.inputs, is_known)) {
    const Inferred facts = node.op.Infer(FactList(builder_.graph(), node.inputs));
    if (!facts.ok()) return {builder_.Fail(facts.status())};
    if (const Expr result = rule_(*this, node, facts->front())) return {result.id()};
  }
  return builder_.EmitAll(node.op, node.inputs, node.outputs.size());
}

ValueIds Rewriter::Inline(const Node& node) {
  const op::If& choice = *node.op.As<op::If>();
  const int index = IntegerAt(fact(node.inputs[0]).value, 0) != 0 ? 0 : 1;
  const op::Branch& branch = choice.branches[index];
  if (!branch.graph) return {builder_.Fail(branch.error)};
  const auto* first = node.inputs.begin() + choice.FirstOperandOf(index);
  ValueIds results = Copy(*branch.graph, nullptr, ValueIds(first, first + branch.input_count()));
  for (const ValueId id : results) AddUses(id, -1);
  return results;
}

void Rewriter::AddUses(ValueId id, int count) {
  uses_.resize(builder_.graph().values.size());
  if (id != kNoValue) uses_[id] += count;
}

void Rewriter::CountNewNodes() {
  for (; counted_nodes_ < builder_.graph().nodes.size(); ++counted_nodes_) {
    for (const ValueId id : builder_.graph().nodes[counted_nodes_].inputs) AddUses(id, 1);
  }
}

// Takes one use from each, and from the operands of every node that dies of it.
void Rewriter::Drop(ValueIds ids) {
  while (!ids.empty()) {
    const ValueId id = ids.back();
    ids.pop_back();
    if (id == kNoValue || --uses_[id] > 0) continue;
    const Node* node = builder_.producer(id);
    if (node == nullptr) {
      builder_.Release(id);
    } else if (std::ranges::all_of(node->outputs, [&](ValueId out) { return uses_[out] == 0; })) {
      ids.insert(ids.end(), node->inputs.begin(), node->inputs.end());
    }
  }
}

}  // namespace infer
