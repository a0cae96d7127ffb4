#include "plan/compact_weights.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "graph/control_flow.h"
#include "graph/folding.h"
#include "kernels/code_panels.h"
#include "ops/elementwise/elementwise.h"
#include "plan/pack_weights.h"

namespace infer {
namespace {

class Compactor {
 public:
  Compactor(WeightStore& store, const Limits& limits) : store_(store), budget_(limits) {}

  absl::Status Run(Graph& graph) {
    for (Node& node : graph.nodes) {
      INFER_RETURN_IF_ERROR(ChangeSubgraphs(node.op, [&](Graph& inner) { return Run(inner); }));
    }
    std::vector<bool> widened(graph.values.size());
    for (const Node& node : graph.nodes) {
      const bool constant = std::ranges::all_of(
          node.inputs, [&](ValueId id) { return id != kNoValue && graph.values[id].value; });
      if (constant && WidensWeights(node.op, FactList(graph, node.inputs)))
        widened[node.outputs[0]] = true;
    }
    if (std::ranges::count(widened, true) == 0) return absl::OkStatus();
    const std::vector<std::optional<PlainLayout>> layouts = AgreedPanels(graph, widened);
    std::vector<int> uses = graph.CountUses();
    for (const Node& node : graph.nodes) {
      const ValueId result = node.outputs[0];
      if (!widened[result] || !layouts[result]) continue;
      INFER_ASSIGN_OR_RETURN(graph.values[result].stored,
                             Store(node.op, FactList(graph, node.inputs), *layouts[result]));
      for (const ValueId id : node.inputs) {
        if (graph.values[result].is_constant() && --uses[id] == 0) graph.values[id].value = {};
      }
    }
    std::erase_if(graph.nodes,
                  [&](const Node& node) { return graph.values[node.outputs[0]].is_constant(); });
    RemoveUnused(graph);
    return absl::OkStatus();
  }

 private:
  // Both branches of a merged decoder read the same weights.
  absl::StatusOr<WeightId> Store(const Op& op, Facts in, const PlainLayout& layout) {
    const auto* codes = op.As<op::BlockDequantize>();
    if (codes != nullptr && (!FitsCodePanels(*codes, in) ||
                             layout != PlainLayout::OfMatrix({in[0].dim(0), codes->length}, true)))
      return WeightId::kNone;
    std::string key = Cat(ToString(op), in[0].shape, layout.groups, " ", layout.column_stride);
    for (int i = 0; i < in.size(); ++i)
      key += Cat(" ", reinterpret_cast<uintptr_t>(in[i].value.data()));
    if (const auto known = stored_.find(key); known != stored_.end()) return known->second;
    INFER_RETURN_IF_ERROR(budget_.ChargeBytes(in[0].bytes()));
    INFER_ASSIGN_OR_RETURN(PanelMatrix panels, codes != nullptr
                                                   ? PackCodes(*codes, in)
                                                   : PanelMatrix::PackHalves(layout, in[0].value));
    return stored_[key] = store_.Add(std::move(panels));
  }

  WeightStore& store_;
  Budget budget_;
  // All the sources were there at the start, so two with one address are the same.
  std::map<std::string, WeightId> stored_;
};

}  // namespace

absl::Status StoreCompactWeights(Graph& graph, WeightStore& store, const Limits& limits) {
  return Compactor(store, limits).Run(graph);
}

}  // namespace infer
