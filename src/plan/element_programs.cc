#include "plan/element_programs.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"

namespace infer {
namespace {

using lowered::ElementProgram;

class ProgramFormer {
 public:
  explicit ProgramFormer(Graph& graph)
      : graph_(graph),
        uses_(graph.CountUses()),
        producers_(graph.values.size(), -1),
        absorbed_(graph.nodes.size()) {
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      for (const ValueId id : graph.nodes[i].outputs) producers_[id] = i;
    }
  }

  void Run() && {
    for (auto last = static_cast<int>(graph_.nodes.size()) - 1; last >= 0; --last) {
      if (!absorbed_[last] && Fits(graph_.nodes[last])) Form(last);
    }
    if (std::ranges::count(absorbed_, true) == 0) return;
    RemoveUnused(graph_);
  }

 private:
  bool Fits(const Node& node) const {
    return node.outputs.size() == 1 && FitsElementProgram(node.op, FactList(graph_, node.inputs),
                                                          graph_.values[node.outputs[0]].type);
  }

  // Later nodes are tried first, so all of a value's readers in the group come before it.
  void Form(int last) {
    const Fact& result = graph_.values[graph_.nodes[last].outputs[0]];
    std::vector<int> members = {last};
    std::map<ValueId, int> reads;  // The group's operands.
    for (const ValueId id : graph_.nodes[last].inputs) ++reads[id];
    for (int before = last; members.size() < ElementProgram::kMostInstructions;) {
      ValueId next = kNoValue;
      int latest = -1;
      for (const auto& [id, count] : reads) {
        if (producers_[id] < before && producers_[id] > latest) latest = producers_[next = id];
      }
      if (latest < 0) break;
      before = latest;
      const Node& node = graph_.nodes[latest];
      if (reads[next] != uses_[next] || !SameShape(graph_.values[next], result) || !Fits(node))
        continue;
      std::map<ValueId, int> wider = reads;
      wider.erase(next);
      for (const ValueId id : node.inputs) ++wider[id];
      if (std::ssize(wider) > ElementProgram::kArity.most) continue;
      reads = std::move(wider);
      members.push_back(latest);
      absorbed_[latest] = true;
    }
    if (members.size() == 1) return;
    ValueIds values;
    for (const auto& [id, count] : reads) values.push_back(id);
    // A chain hands over the first operand: the last that was computed in the whole shape.
    std::iter_swap(values.begin(), std::ranges::max_element(values, {}, [&](ValueId id) {
                     return std::pair(SameShape(graph_.values[id], result), producers_[id]);
                   }));
    Node fused = {graph_.nodes[last].op, values, graph_.nodes[last].outputs};
    ElementProgram program;
    for (auto member = members.rbegin(); member != members.rend(); ++member) {
      const Node& node = graph_.nodes[*member];
      Ints operands;
      for (const ValueId id : node.inputs)
        operands.push_back(std::ranges::find(values, id) - values.begin());
      program.code.push_back({node.op, operands, graph_.values[node.outputs[0]].type});
      values.push_back(node.outputs[0]);
      fused.sources = MergeSources(fused.sources, node.sources);
    }
    for (const auto& [id, count] : reads) uses_[id] -= count - 1;
    fused.op = std::move(program);
    graph_.nodes[last] = std::move(fused);
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<int> producers_;  // By value: a node's index, or -1.
  std::vector<bool> absorbed_;  // By node.
};

}  // namespace

void FormElementPrograms(Graph& graph) { ProgramFormer(graph).Run(); }

}  // namespace infer
