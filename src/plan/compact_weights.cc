#include "plan/compact_weights.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "graph/folding.h"
#include "kernels/code_panels.h"
#include "kernels/panel_slab.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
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
    const std::vector<std::optional<WeightUse>> agreed = AgreedUses(graph, widened);
    std::vector<int> uses = graph.CountUses();
    for (const Node& node : graph.nodes) {
      const ValueId result = node.outputs[0];
      const std::optional<WeightUse>& use = agreed[result];
      if (!use || !use->panels || (use->is_table && node.op.As<op::Cast>() != nullptr)) continue;
      INFER_ASSIGN_OR_RETURN(graph.values[result].stored,
                             Store(node.op, FactList(graph, node.inputs), *use->panels));
      for (const ValueId id : node.inputs) {
        if (graph.values[result].is_constant() && --uses[id] == 0)
          slab_.Drop(std::exchange(graph.values[id].value, {}));
      }
    }
    std::erase_if(graph.nodes,
                  [&](const Node& node) { return graph.values[node.outputs[0]].is_constant(); });
    RemoveUnused(graph);
    return absl::OkStatus();
  }

  // A Gather from a table of 16 bits reads the panels that have its values, and rounds them back.
  absl::Status TieTables(Graph& graph) {
    if (halves_.empty()) return absl::OkStatus();
    const auto add = [&](const Fact& fact) {
      graph.values.push_back(fact);
      return static_cast<ValueId>(graph.values.size() - 1);
    };
    for (Node& node : std::exchange(graph.nodes, {})) {
      INFER_RETURN_IF_ERROR(
          ChangeSubgraphs(node.op, [&](Graph& inner) { return TieTables(inner); }));
      const auto* gather = node.op.As<op::Gather>();
      if (gather != nullptr && gather->axis == 0) {
        if (const std::optional<Fact> table = TiedTable(graph.values[node.inputs[0]])) {
          const Fact rows = graph.values[node.outputs[0]];
          const ValueId wide = add(rows.Like(ElementType::kF32));
          graph.nodes.push_back({node.op, {add(*table), node.inputs[1]}, {wide}, node.sources});
          node = {op::Cast{rows.type}, {wide}, node.outputs, node.sources};
        }
      }
      graph.nodes.push_back(std::move(node));
    }
    RemoveUnused(graph);
    return absl::OkStatus();
  }

 private:
  std::optional<Fact> TiedTable(const Fact& table) {
    if (!table.value || table.rank() != 2 || !IsFloat(table.type) || SizeOf(table.type) != 2)
      return std::nullopt;
    for (const PanelMatrix& panels : halves_) {
      std::optional<PanelMatrix> shared =
          panels.SharedWith(PlainLayout::OfMatrix(table.shape, true), table.value);
      if (!shared) continue;
      Fact wide = table.Like(ElementType::kF32);
      wide.stored = store_.Add(*std::move(shared));
      return wide;
    }
    return std::nullopt;
  }

  // Both branches of a merged decoder read the same weights.
  absl::StatusOr<WeightId> Store(const Op& op, Facts in, const PlainLayout& layout) {
    const auto* codes = op.As<op::BlockDequantize>();
    if (codes != nullptr && (!FitsCodePanels(*codes, in) ||
                             layout != PlainLayout::OfMatrix({in[0].dim(0), codes->length}, true)))
      return WeightId::kNone;
    std::string key = Cat(in[0].shape, layout.groups, " ", layout.column_stride);
    if (codes != nullptr)
      key +=
          ToString(Op(op::BlockDequantize{codes->bits, codes->block, codes->length, codes->book}));
    for (int i = 0; i < in.size(); ++i)
      key += Cat(" ", reinterpret_cast<uintptr_t>(in[i].value.data()));
    if (const auto known = stored_.find(key); known != stored_.end())
      return store_.Add(known->second.AllowingInt8(codes != nullptr && codes->allows_int8));
    INFER_RETURN_IF_ERROR(budget_.ChargeBytes(in[0].bytes()));
    INFER_ASSIGN_OR_RETURN(PanelMatrix panels, codes != nullptr
                                                   ? PackCodes(*codes, in)
                                                   : PanelMatrix::PackHalves(layout, in[0].value));
    panels = slab_.Take(std::move(panels));
    stored_.emplace(key, panels);
    if (codes == nullptr) halves_.push_back(panels);
    return store_.Add(std::move(panels));
  }

  WeightStore& store_;
  Budget budget_;
  PanelSlab slab_;
  // All the sources were there at the start, so two with one address are the same.
  std::map<std::string, PanelMatrix> stored_;
  std::vector<PanelMatrix> halves_;
};

}  // namespace

absl::Status StoreCompactWeights(Graph& graph, WeightStore& store, const Limits& limits) {
  Compactor compactor(store, limits);
  INFER_RETURN_IF_ERROR(compactor.Run(graph));
  return compactor.TieTables(graph);
}

}  // namespace infer
