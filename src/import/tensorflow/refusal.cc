#include "import/tensorflow/refusal.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/errors.h"
#include "import/kit/op_census.h"
#include "import/kit/reader.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

bool CanBeFed(const FlatGraph& graph, Edge edge) { return ElementTypeFor(graph.TypeOf(edge)).ok(); }

bool IsLayerOp(std::string_view op) {
  return op.find("Conv") != std::string_view::npos || op.find("MatMul") != std::string_view::npos;
}

struct InputAdvice {
  std::vector<std::string> after_ops;  // The results of the last ops that are unsupported.
  std::vector<std::string> at_layers;  // What the first layers after those read.
};

InputAdvice InputsPast(const FlatGraph& graph, const std::set<int>& blocked,
                       const std::vector<Edge>& outputs, const LoadOptions& options) {
  std::set<Edge> cut;
  std::map<int, std::vector<int>> readers;
  for (std::vector<Edge> pending = outputs; !pending.empty();) {
    const Edge edge = pending.back();
    pending.pop_back();
    if (!blocked.contains(edge.node)) continue;
    const FlatNode& node = graph[edge.node];
    if (!IsSupported(node, options)) {
      if (CanBeFed(graph, edge) && std::ranges::count(outputs, edge) == 0) cut.insert(edge);
    } else if (CanBeFed(graph, edge) || graph.TypeOf(edge) == kDtUnknown) {
      for (const Edge input : node.inputs) {
        std::vector<int>& list = readers[input.node];
        if (std::ranges::count(list, edge.node) > 0) continue;
        list.push_back(edge.node);
        pending.push_back(input);
      }
    }
  }
  InputAdvice advice;
  std::vector<int> pending;
  for (const Edge edge : cut) {
    advice.after_ops.push_back(graph.NameOf(edge));
    pending.push_back(edge.node);
  }
  for (std::set<int> seen; !pending.empty();) {
    const int node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    const std::vector<int>& list = readers[node];
    const auto layer = std::ranges::find_if(list, [&](int i) { return IsLayerOp(graph[i].op); });
    if (layer == list.end()) {
      std::ranges::copy(list, std::back_inserter(pending));
    } else if (!cut.contains(graph[*layer].inputs[0])) {
      advice.at_layers.push_back(graph.NameOf(graph[*layer].inputs[0]));
    }
  }
  return advice;
}

}  // namespace

absl::Status RefusalOf(const FlatGraph& graph, const std::set<int>& blocked,
                       const std::vector<Edge>& outputs, const LoadOptions& options) {
  OpCensus census;
  std::set<std::string_view> notes;
  for (const int index : blocked) {
    const FlatNode& node = graph[index];
    if (IsSupported(node, options) || node.op == "Assert") continue;
    census.Add(CensusName(node), node.name, false);
    if (node.op.find("PyFunc") != std::string_view::npos) {
      notes.insert(
          ". A PyFunc calls Python code that is not in the file: export the model with "
          "TensorFlow ops in its place");
    }
  }
  std::string message(census.Check().message());
  for (const std::string_view note : notes) message += note;

  const InputAdvice inputs = InputsPast(graph, blocked, outputs, options);
  if (!inputs.after_ops.empty()) {
    message += Cat(". Tensors to use as inputs instead: ", QuotedList(inputs.after_ops));
  }
  if (!inputs.at_layers.empty()) {
    message += Cat("; or ", QuotedList(inputs.at_layers), ", which the first layer reads");
  }
  return Unsupported(message);
}

}  // namespace infer::tf
