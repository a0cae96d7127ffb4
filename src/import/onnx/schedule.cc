#include "import/onnx/schedule.h"

#include <cstdint>
#include <utility>

#include "base/errors.h"

namespace infer::onnx {
namespace {

enum class Visit : uint8_t { kUnneeded, kNeeded, kOpen, kPlaced };

size_t ReadCount(const NodeProto& node) { return node.inputs.size() + node.captures.size(); }

std::string_view ReadAt(const NodeProto& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index]
                                    : node.captures[index - node.inputs.size()];
}

absl::StatusOr<ByName<size_t>> FindProducers(const GraphProto& graph) {
  ByName<size_t> producers;
  producers.reserve(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view name : graph.nodes[i].outputs) {
      if (!name.empty() && !producers.emplace(name, i).second) {
        return Invalid("the tensor '", name, "' is computed twice");
      }
    }
  }
  return producers;
}

}  // namespace

absl::StatusOr<Schedule> ScheduleNodes(const GraphProto& graph, const Names& given,
                                       const Names& outputs) {
  INFER_ASSIGN_OR_RETURN(ByName<size_t> producers, FindProducers(graph));
  for (const std::string_view name : given) producers.erase(name);

  Schedule schedule;
  std::vector<Visit> visits(graph.nodes.size(), Visit::kUnneeded);
  for (Names pending = outputs; !pending.empty();) {
    const auto producer = producers.find(pending.back());
    ++schedule.reads[pending.back()];
    pending.pop_back();
    if (producer == producers.end() || visits[producer->second] == Visit::kNeeded) continue;
    visits[producer->second] = Visit::kNeeded;
    const NodeProto& node = graph.nodes[producer->second];
    for (size_t i = 0; i < ReadCount(node); ++i) pending.push_back(ReadAt(node, i));
  }

  // ONNX demands sorted nodes, but graph editors often leave them unsorted.
  std::vector<std::pair<size_t, size_t>> path;  // A node, and how many of its reads are placed.
  for (size_t root = 0; root < visits.size(); ++root) {
    if (visits[root] == Visit::kNeeded) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [index, done] = path.back();
      const NodeProto& node = graph.nodes[index];
      visits[index] = Visit::kOpen;
      if (done == ReadCount(node)) {
        visits[index] = Visit::kPlaced;
        schedule.nodes.push_back(&node);
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(ReadAt(node, done++));
      if (producer == producers.end() || visits[producer->second] == Visit::kPlaced) continue;
      if (visits[producer->second] == Visit::kOpen) {
        return Invalid("the graph has a cycle through '", producer->first, "'");
      }
      path.emplace_back(producer->second, 0);
    }
  }
  return schedule;
}

}  // namespace infer::onnx
