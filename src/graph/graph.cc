#include "graph/graph.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/errors.h"

namespace infer {

Sources MergeSources(const Sources& first, const Sources& second) {
  if (first == nullptr || first == second) return second;
  // A long chain of fused nodes would otherwise copy its names over and over.
  constexpr size_t kMostNames = 32;
  if (second == nullptr || first->size() >= kMostNames) return first;
  std::vector<std::string> names = *first;
  for (const std::string& name : *second) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return std::make_shared<const std::vector<std::string>>(std::move(names));
}

std::string Describe(const Node& node) {
  return node.sources ? node.sources->front() : std::string(node.op.name());
}

std::vector<int> Graph::CountUses() const {
  std::vector<int> uses(values.size());
  for (const Node& node : nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  for (const ValueId id : outputs) ++uses[id];
  return uses;
}

void RemoveUnused(Graph& graph) {
  std::vector<char> live(graph.values.size());
  const auto mark = [&](const ValueIds& ids) {
    for (const ValueId id : ids) {
      if (id != kNoValue) live[id] = 1;
    }
  };
  const auto is_dead = [&](const Node& node) {
    return std::ranges::none_of(node.outputs, [&](ValueId id) { return live[id] != 0; });
  };
  mark(graph.inputs);
  mark(graph.outputs);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (is_dead(node)) continue;
    mark(node.inputs);
    mark(node.outputs);
  }
  std::erase_if(graph.nodes, is_dead);

  std::vector<ValueId> new_ids(graph.values.size(), kNoValue);
  ValueId kept = 0;
  for (ValueId id = 0; id < std::ssize(live); ++id) {
    if (live[id] == 0) continue;
    if (kept != id) graph.values[kept] = std::move(graph.values[id]);
    new_ids[id] = kept++;
  }
  graph.values.resize(kept);
  const auto renumber = [&](ValueIds& ids) {
    for (ValueId& id : ids) id = id == kNoValue ? id : new_ids[id];
  };
  renumber(graph.inputs);
  renumber(graph.outputs);
  for (Node& node : graph.nodes) {
    renumber(node.inputs);
    renumber(node.outputs);
  }
}

absl::Status Verify(const Graph& graph) {
  std::vector<char> defined;
  for (const Fact& fact : graph.values) defined.push_back(fact.is_known() ? 1 : 0);
  const auto define = [&](ValueId id) {
    return id >= 0 && id < std::ssize(defined) && std::exchange(defined[id], 1) == 0;
  };
  const auto usable = [&](ValueId id) {
    return id == kNoValue || (id >= 0 && id < std::ssize(defined) && defined[id] != 0);
  };
  if (!std::ranges::all_of(graph.inputs, define)) return Internal("an input has another source");
  for (const Node& node : graph.nodes) {
    if (!std::ranges::all_of(node.inputs, usable)) {
      return Internal(Describe(node), " reads a value before it is computed");
    }
    if (!std::ranges::all_of(node.outputs, define)) {
      return Internal(Describe(node), " writes a value that has another source");
    }
    const Inferred facts = node.op.Infer(FactList(graph, node.inputs));
    if (!facts.ok()) return Annotate(facts.status(), Describe(node));
    const auto same = [&](const Fact& fact, ValueId id) {
      return ToString(fact) == ToString(graph.values[id]);
    };
    if (!std::ranges::equal(*facts, node.outputs, same)) {
      return Internal(Describe(node), " has results that do not follow from its rule");
    }
  }
  if (!std::ranges::all_of(graph.outputs, usable)) return Internal("an output is never computed");
  return absl::OkStatus();
}

std::string ToString(const Graph& graph) {
  const auto list = [&](const ValueIds& ids, bool with_facts) {
    std::string text;
    for (const ValueId id : ids) {
      if (!text.empty()) text += ", ";
      if (id == kNoValue) {
        text += "_";
      } else if (graph.values[id].is_known()) {
        text += ToString(graph.values[id]);
      } else {
        text += with_facts ? Cat("%", id, ": ", ToString(graph.values[id])) : Cat("%", id);
      }
    }
    return text;
  };
  std::string text = Cat("graph(", list(graph.inputs, true), ")\n");
  for (const Node& node : graph.nodes) {
    text += Cat("  ", list(node.outputs, true), " = ", ToString(node.op), "(",
                list(node.inputs, false), ")\n");
  }
  return Cat(text, "  return ", list(graph.outputs, false), "\n");
}

}  // namespace infer
