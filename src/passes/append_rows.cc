#include "passes/append_rows.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/permutation.h"
#include "graph/control_flow.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

Fact PermutedFact(const Fact& fact, const Ints& perm) {
  return fact.ranked ? Fact::Of(fact.type, Permuted(fact.shape, perm))
                     : Fact::OfRank(fact.type, perm.rank());
}

ValueId AddValue(Graph& graph, Fact fact) {
  graph.values.push_back(std::move(fact));
  return static_cast<ValueId>(graph.values.size() - 1);
}

// Makes `id` its own transposition, by a node that goes into `nodes`.
void TransposeOperand(Graph& graph, ValueId& id, const Ints& perm, const Sources& sources,
                      std::vector<Node>& nodes) {
  const ValueId source = std::exchange(id, AddValue(graph, PermutedFact(graph.values[id], perm)));
  nodes.push_back({op::Transpose{perm}, {source}, {id}, sources});
}

// For each carried value, the permutation that the body now takes and gives it in, or none.
std::vector<Ints> PutAppendedAxesFirst(Graph& body, int carried) {
  const std::vector<int> uses = body.CountUses();
  std::vector<int> carried_as(body.values.size(), -1);
  for (int i = 0; i < carried; ++i) carried_as[body.inputs[2 + i]] = i;
  std::vector<Ints> perms(carried);
  for (Node& node : std::exchange(body.nodes, {})) {
    const auto* concat = node.op.As<op::Concat>();
    const int index = concat != nullptr ? carried_as[node.inputs[0]] : -1;
    if (index >= 0 && body.outputs[1 + index] == node.outputs[0] && uses[node.inputs[0]] == 1 &&
        uses[node.outputs[0]] == 1 && body.values[node.inputs[0]].ranked) {
      const Shape shape = body.values[node.outputs[0]].shape;
      const int axis = op::WrapAxis(concat->axis, shape.rank());
      Ints perm = IdentityPermutation(shape.rank());
      std::rotate(perm.begin(), perm.begin() + axis, perm.begin() + axis + 1);
      if (std::count(shape.begin(), shape.begin() + axis, 1) < axis) {
        for (const ValueId id : {node.inputs[0], node.outputs[0]})
          body.values[id] = PermutedFact(body.values[id], perm);
        for (size_t i = 1; i < node.inputs.size(); ++i)
          TransposeOperand(body, node.inputs[i], perm, node.sources, body.nodes);
        node.op = op::Concat{0};
        perms[index] = perm;
      }
    }
    body.nodes.push_back(std::move(node));
  }
  return perms;
}

}  // namespace

void AppendRowsInLoops(Graph& graph) {
  if (std::ranges::none_of(graph.nodes,
                           [](const Node& node) { return node.op.As<op::Loop>() != nullptr; }))
    return;
  for (Node& node : std::exchange(graph.nodes, {})) {
    std::vector<Node> after;
    if (const auto* loop = node.op.As<op::Loop>()) {
      Graph body = *loop->body;
      const std::vector<Ints> perms = PutAppendedAxesFirst(body, loop->carried);
      node.op = op::Loop{std::make_shared<const Graph>(std::move(body)), loop->carried};
      for (size_t i = 0; i < perms.size(); ++i) {
        if (perms[i].empty()) continue;
        TransposeOperand(graph, node.inputs[2 + i], perms[i], node.sources, graph.nodes);
        const ValueId result = node.outputs[i];
        node.outputs[i] = AddValue(graph, PermutedFact(graph.values[result], perms[i]));
        after.push_back(
            {op::Transpose{Inverse(perms[i])}, {node.outputs[i]}, {result}, node.sources});
      }
    }
    graph.nodes.push_back(std::move(node));
    graph.nodes.insert(graph.nodes.end(), after.begin(), after.end());
  }
}

}  // namespace infer
