#include "import/onnx/schedule.h"

#include <algorithm>

#include "base/errors.h"
#include "import/kit/need_order.h"

namespace infer::onnx {
namespace {

Names ReadsOf(const NodeProto& node) {
  Names names = node.inputs;
  names.insert(names.end(), node.captures.begin(), node.captures.end());
  return names;
}

absl::StatusOr<ByName<int>> FindProducers(const GraphProto& graph) {
  ByName<int> producers;
  producers.reserve(graph.nodes.size());
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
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
  INFER_ASSIGN_OR_RETURN(ByName<int> producers, FindProducers(graph));
  for (const std::string_view name : given) producers.erase(name);

  const auto producers_of = [&](const Names& names) {
    std::vector<int> nodes;
    for (const std::string_view name : names) {
      if (const auto found = producers.find(name); found != producers.end())
        nodes.push_back(found->second);
    }
    return nodes;
  };
  const auto sources = [&](int node) { return producers_of(ReadsOf(graph.nodes[node])); };
  NeedOrder needed = OrderByNeed(graph.nodes.size(), producers_of(outputs), sources);
  if (needed.ring)
    return Invalid("the graph has a cycle through '", graph.nodes[*needed.ring].name, "'");

  // ONNX demands sorted nodes, but graph editors often leave them unsorted.
  std::ranges::sort(needed.nodes);
  const NeedOrder order = OrderByNeed(graph.nodes.size(), needed.nodes, sources);
  Schedule schedule;
  for (const std::string_view name : outputs) ++schedule.reads[name];
  for (const int node : order.nodes) {
    schedule.nodes.push_back(&graph.nodes[node]);
    for (const std::string_view name : ReadsOf(graph.nodes[node])) ++schedule.reads[name];
  }
  return schedule;
}

}  // namespace infer::onnx
