#include "import/onnx/constant_sweeper.h"

namespace infer::onnx {

void ConstantSweeper::Expect(ValueId id, int64_t reads) {
  if (id == kNoValue) return;
  expected_.resize(builder_.graph().values.size());
  expected_[id] += reads;
  if (reads < 0) candidates_.push_back(id);
}

void ConstantSweeper::Sweep() {
  const Graph& graph = builder_.graph();
  expected_.resize(graph.values.size());
  for (; seen_nodes_ < graph.nodes.size(); ++seen_nodes_) {
    for (const ValueId id : graph.nodes[seen_nodes_].inputs) Expect(id, 1);
  }
  for (; seen_values_ < graph.values.size(); ++seen_values_) {
    candidates_.push_back(static_cast<ValueId>(seen_values_));
  }
  for (const ValueId id : candidates_) {
    if (expected_[id] == 0 && graph.values[id].is_constant()) builder_.Release(id);
  }
  candidates_.clear();
}

}  // namespace infer::onnx
