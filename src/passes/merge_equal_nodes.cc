#include "passes/merge_equal_nodes.h"

#include <functional>
#include <numeric>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/errors.h"

namespace infer {
namespace {

template <typename T>
std::string_view BytesOf(const T* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

// For each value, the first with the same elements.
std::vector<ValueId> FirstEqualConstants(const Graph& graph) {
  constexpr size_t kMostBytes = 128;
  std::vector<ValueId> first(graph.values.size());
  std::iota(first.begin(), first.end(), 0);
  std::unordered_map<std::string, ValueId> seen;
  for (ValueId& id : first) {
    const Fact& fact = graph.values[id];
    if (fact.has_open_elements())
      id = seen.try_emplace(Cat("open ", ToString(fact)), id).first->second;
    if (!fact.value || fact.bytes() > kMostBytes) continue;
    const std::string_view bytes(static_cast<const char*>(fact.value.data()), fact.bytes());
    id = seen.try_emplace(Cat(fact.type, fact.shape, bytes), id).first->second;
  }
  return first;
}

// Most nodes differ from all others in their name or operands, and so need no text.
class EqualNodes {
 public:
  // The first that is equal to `node`, which must stay in place.
  const Node& First(const Node& node) {
    const std::hash<std::string_view> hash;
    const auto [entry, is_new] =
        by_hash_.try_emplace(hash(node.op.name()) ^ hash(OperandsOf(node)), &node);
    if (is_new) return node;
    if (const Node* earlier = std::exchange(entry->second, nullptr)) FirstByText(*earlier);
    return FirstByText(node);
  }

 private:
  static std::string_view OperandsOf(const Node& node) {
    return BytesOf(node.inputs.data(), node.inputs.size());
  }
  const Node& FirstByText(const Node& node) {
    return *by_text_.try_emplace(Cat(ToString(node.op), "(", OperandsOf(node)), &node)
                .first->second;
  }

  std::unordered_map<size_t, const Node*> by_hash_;  // Null once it is in `by_text_`.
  std::unordered_map<std::string, const Node*> by_text_;
};

}  // namespace

void MergeEqualNodes(Graph& graph) {
  std::vector<ValueId> first = FirstEqualConstants(graph);
  const auto rename = [&](ValueIds& ids) {
    for (ValueId& id : ids) id = id == kNoValue ? id : first[id];
  };
  EqualNodes equal;
  for (Node& node : graph.nodes) {
    rename(node.inputs);
    if (node.op.impure()) continue;
    const Node& kept = equal.First(node);
    for (size_t i = 0; i < node.outputs.size(); ++i) first[node.outputs[i]] = kept.outputs[i];
  }
  rename(graph.outputs);
  RemoveUnused(graph);
}

}  // namespace infer
