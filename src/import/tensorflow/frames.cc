#include "import/tensorflow/frames.h"

#include <string_view>
#include <unordered_set>
#include <utility>

namespace infer::tf {

Frames::Frames(const FlatGraph& graph) : graph_(graph) {
  for (int node = 0; node < graph.size(); ++node) {
    if (const std::optional<Ring> ring = RingOf(node)) exits_[ring->condition].push_back(node);
  }
}

std::optional<Frame::Variable> Frames::VariableAt(int merge) const {
  const FlatNode& node = graph_[merge];
  if (!node.Is("Merge") || node.inputs.size() != 2) return std::nullopt;
  Frame::Variable variable = {node.inputs[0].node, merge, node.inputs[1].node};
  if (graph_[variable.next].Is("Enter")) std::swap(variable.enter, variable.next);
  const FlatNode& enter = graph_[variable.enter];
  const FlatNode& next = graph_[variable.next];
  if (!enter.Is("Enter") || !next.Is("NextIteration") || enter.inputs.size() != 1 ||
      next.inputs.size() != 1)
    return std::nullopt;
  return variable;
}

std::optional<Frames::Ring> Frames::RingOf(int exit) const {
  if (!graph_[exit].Is("Exit") || graph_[exit].inputs.size() != 1) return std::nullopt;
  const Edge leaving = graph_.Origin(graph_[exit].inputs[0]);
  const FlatNode& gate = graph_[leaving.node];
  if (leaving.output != 0 || !gate.Is("Switch") || gate.inputs.size() != 2) return std::nullopt;
  const int condition = graph_.Origin(gate.inputs[1]).node;
  const std::optional<Frame::Variable> variable = VariableAt(graph_.Origin(gate.inputs[0]).node);
  if (graph_[condition].op != "LoopCond" || !variable) return std::nullopt;
  return Ring{condition, *variable};
}

const Frame* Frames::OfExit(int exit) {
  const std::optional<Ring> ring = RingOf(exit);
  if (!ring) return nullptr;
  const auto [entry, is_new] = frames_.try_emplace(ring->condition);
  Frame& frame = entry->second;
  if (!is_new) return &frame;

  frame.condition = ring->condition;
  const std::string_view name = graph_[ring->variable.enter].def->Text("frame_name");
  const auto is_own = [&](int node) {
    return graph_[node].Is("Enter") && graph_[node].def->Text("frame_name") == name;
  };
  std::map<int, std::vector<int>> exits;  // By Merge.
  for (const int other : exits_[frame.condition])
    exits[RingOf(other).value_or(*ring).variable.merge].push_back(other);

  std::unordered_set<int> seen;
  for (std::vector<int> pending = exits_[frame.condition]; !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (!seen.insert(index).second) continue;
    if (is_own(index)) {
      frame.enters.push_back(index);
      continue;
    }
    if (const std::optional<Frame::Variable> variable = VariableAt(index);
        variable && is_own(variable->enter))
      frame.variables.emplace_back(*variable).exits = exits[index];
    const FlatNode& node = graph_[index];
    frame.writes |= node.writes;
    for (const Edge input : node.inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node.controls.begin(), node.controls.end());
  }
  return &frame;
}

}  // namespace infer::tf
