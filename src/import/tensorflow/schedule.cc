#include "import/tensorflow/schedule.h"

#include <algorithm>
#include <utility>

#include "import/kit/need_order.h"

namespace infer::tf {

Schedule::Schedule(const FlatGraph& graph, Frames& frames, const std::vector<Edge>& outputs,
                   const std::vector<int>& effects, absl::FunctionRef<bool(Edge)> is_given) {
  std::vector<std::pair<int, Need>> pending;
  const auto want = [&](Edge edge, Need need) {
    if (is_given(edge)) return;
    if (edge.output == 1 && graph[edge.node].Is("Merge")) indexed_merges.insert(edge.node);
    pending.emplace_back(edge.node, need);
  };
  for (const Edge output : outputs) want(output, Need::kValue);
  for (const int effect : effects) want({effect, 0}, Need::kLiveness);
  const std::vector roots = pending;

  std::vector<int> nodes;  // In a numbering of their own, since they may be few of many.
  std::unordered_map<int, int> numbers;
  while (!pending.empty()) {
    auto [index, need] = pending.back();
    pending.pop_back();
    const FlatNode& node = graph[index];
    const bool closes = node.Is("Merge") || node.Is("Exit");
    if (node.writes || (closes && node.follows_write)) need = Need::kValue;
    if (need <= NeedOf(index)) continue;
    needs[index] = need;
    if (numbers.try_emplace(index, nodes.size()).second) nodes.push_back(index);
    if (closes && need < Need::kValue) need = Need::kContext;
    for (const Edge input : node.inputs) want(input, need);
    if (node.Is("Switch") && need > Need::kContext && !node.inputs.empty())
      want(node.inputs.back(), Need::kValue);
    for (const int control : node.controls) want({control, 0}, std::min(need, Need::kLiveness));
  }

  const auto before = [&](int index) {
    const FlatNode& node = graph[index];
    const Frame* frame = frames.OfExit(index);
    std::vector<int> found = frame != nullptr ? frame->enters : node.controls;
    std::erase_if(found, [&](int other) { return is_given({other, 0}) || !needs.contains(other); });
    for (const Edge input : node.inputs) {
      if (!node.Is("Exit") && !is_given(input)) found.push_back(input.node);
    }
    return found;
  };
  std::vector<int> first;
  for (const auto& [node, need] : roots) first.push_back(numbers[node]);
  const NeedOrder order = OrderByNeed(nodes.size(), first, [&](int number) {
    std::vector<int> found = before(nodes[number]);
    // Operands before what is only waited for.
    std::ranges::stable_partition(found, [&](int other) { return NeedOf(other) == Need::kValue; });
    for (int& other : found) other = numbers[other];
    return found;
  });
  if (order.ring) ring = nodes[*order.ring];
  for (const int number : order.nodes) steps.push_back({nodes[number], before(nodes[number])});
}

}  // namespace infer::tf
