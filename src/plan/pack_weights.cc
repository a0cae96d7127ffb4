#include "plan/pack_weights.h"

#include <optional>

#include "base/budget.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "kernels/panel_matrix.h"
#include "ops/convolution/convolution.h"
#include "ops/product/matmul.h"

namespace infer {
namespace {

std::optional<PlainLayout> WeightLayout(const Graph& graph, const Node& node) {
  const auto* matmul = node.op.As<op::MatMul>();
  const auto* conv = node.op.As<op::Conv>();
  if (matmul == nullptr && conv == nullptr) return std::nullopt;
  const Fact& weights = graph.values[node.inputs[1]];
  if (!weights.value || weights.type != ElementType::kF32 || weights.count() == 0)
    return std::nullopt;
  if (matmul != nullptr && weights.rank() != 2) return std::nullopt;
  const PlainLayout layout = matmul != nullptr
                                 ? PlainLayout::OfMatrix(weights.shape, matmul->transpose_b)
                                 : PlainLayout::OfFilter(weights.shape, conv->groups);
  // Panels would be mostly padding. Kernels for such weights make forms of their own.
  if (layout.columns < PanelMatrix::kBaseWidth) return std::nullopt;
  return layout;
}

}  // namespace

absl::Status PackWeights(Graph& graph, WeightStore& store, const Limits& limits) {
  for (Node& node : graph.nodes) {
    INFER_RETURN_IF_ERROR(
        ChangeSubgraphs(node.op, [&](Graph& inner) { return PackWeights(inner, store, limits); }));
  }
  Budget budget(limits);
  std::vector<int> other_uses = graph.CountUses();
  std::vector<std::optional<PlainLayout>> layouts(graph.values.size());
  for (const Node& node : graph.nodes) {
    const std::optional<PlainLayout> layout = WeightLayout(graph, node);
    if (!layout) continue;
    const ValueId id = node.inputs[1];
    if (!layouts[id]) layouts[id] = layout;
    if (layouts[id] == layout) --other_uses[id];
  }
  for (size_t id = 0; id < layouts.size(); ++id) {
    if (!layouts[id] || other_uses[id] > 0) continue;
    Fact& weights = graph.values[id];
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(weights.bytes()));
    // Below this, a second copy for a moment costs less than the slower way of packing.
    constexpr size_t kHuge = size_t{256} << 20;
    float* const plain = weights.value.mutable_values<float>().data();
    INFER_ASSIGN_OR_RETURN(PanelMatrix panels,
                           weights.bytes() >= kHuge && !weights.value.is_shared()
                               ? PanelMatrix::PackConsuming(*layouts[id], plain)
                               : PanelMatrix::Pack(*layouts[id], plain));
    weights.stored = store.Add(std::move(panels));
    weights.value = {};
  }
  return absl::OkStatus();
}

}  // namespace infer
