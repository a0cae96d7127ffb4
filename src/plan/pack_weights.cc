#include "plan/pack_weights.h"

#include <bit>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/errors.h"
#include "graph/control_flow.h"
#include "kernels/panel_slab.h"
#include "ops/convolution/convolution.h"
#include "ops/movement/indexing.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"
#include "ops/product/recurrent.h"

namespace infer {
namespace {

std::optional<WeightUse> UseOf(const Node& node, size_t operand, const Fact& weights) {
  if (weights.count() == 0) return std::nullopt;
  if (node.op.As<op::QuantizedLinear>() != nullptr && operand == op::QuantizedLinear::kWeights)
    return WeightUse();
  if (weights.type != ElementType::kF32) return std::nullopt;
  if (node.op.As<op::Recurrent>() != nullptr && (operand == 1 || operand == 2)) return WeightUse();
  if (node.op.As<op::ConvTranspose>() != nullptr && operand == 1) return WeightUse();

  WeightUse use;
  const auto* matmul = node.op.As<op::MatMul>();
  const auto* gather = node.op.As<op::Gather>();
  if (const auto* conv = node.op.As<op::Conv>(); conv != nullptr && operand == 1) {
    use.panels = PlainLayout::OfFilter(weights.shape, conv->groups);
  } else if (matmul != nullptr && operand == 1 && weights.rank() == 2) {
    use.panels = PlainLayout::OfMatrix(weights.shape, matmul->transpose_b);
  } else if (gather != nullptr && operand == 0 && weights.rank() == 2 && gather->axis % 2 == 0) {
    use = {PlainLayout::OfMatrix(weights.shape, true), true};
  }
  // Panels would be mostly padding. Kernels for such weights make forms of their own.
  if (!use.panels || use.panels->columns < PanelMatrix::kBaseWidth) return std::nullopt;
  return use;
}

// A hash of a few elements, the same for a matrix in any layout.
uint64_t SampleOf(const PlainLayout& layout, const float* plain) {
  constexpr int64_t kSamples = 16;
  uint64_t hash = layout.columns;
  for (int64_t i = 0; i < kSamples; ++i) {
    const float value = plain[layout.columns * i / kSamples * layout.column_stride +
                              layout.channels * i / kSamples * layout.channel_stride];
    hash = hash * 0x100000001b3 + std::bit_cast<uint32_t>(value);
  }
  return hash;
}

class Packer {
 public:
  Packer(WeightStore& store, const Limits& limits, bool narrows)
      : store_(store), budget_(limits), narrows_(narrows) {}

  // Tables come second, since they go into the store only where it has their panels already.
  absl::Status Run(Graph& graph, bool tables) {
    for (Node& node : graph.nodes) {
      INFER_RETURN_IF_ERROR(
          ChangeSubgraphs(node.op, [&](Graph& inner) { return Run(inner, tables); }));
    }
    std::vector<bool> constants;
    constants.reserve(graph.values.size());
    for (const Fact& fact : graph.values) constants.push_back(static_cast<bool>(fact.value));
    const std::vector<std::optional<WeightUse>> uses = AgreedUses(graph, constants);
    for (size_t id = 0; id < uses.size(); ++id) {
      if (uses[id] && uses[id]->is_table == tables)
        INFER_RETURN_IF_ERROR(Store(graph.values[id], *uses[id]));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kLargeBytes = size_t{256} << 10;

  absl::StatusOr<PanelMatrix> Pack(Fact& weights, const PlainLayout& layout) const {
    float* const plain = weights.value.mutable_values<float>().data();
    if (narrows_ && weights.rank() == 2 && weights.bytes() >= kLargeBytes) {
      INFER_ASSIGN_OR_RETURN(std::optional<PanelMatrix> halves,
                             PanelMatrix::PackIfHalves(layout, plain));
      if (halves) return *std::move(halves);
    }
    // Below this, a second copy for a moment costs less than the slower way of packing.
    constexpr size_t kHuge = size_t{256} << 20;
    return weights.bytes() >= kHuge && !weights.value.is_shared()
               ? PanelMatrix::PackConsuming(layout, plain)
               : PanelMatrix::Pack(layout, plain);
  }

  absl::Status Store(Fact& weights, const WeightUse& use) {
    if (!use.panels) {
      // The store could not free it.
      if (!weights.value.is_shared()) weights.stored = store_.Add(std::exchange(weights.value, {}));
      return absl::OkStatus();
    }
    const uint64_t sample = SampleOf(*use.panels, weights.value.values<float>().data());
    std::optional<PanelMatrix> panels;
    // Noting smaller ones would leave more holes in the heap than sharing them could save.
    const bool is_large = weights.bytes() >= kLargeBytes;
    if (const auto like = packed_.find(sample); like != packed_.end())
      panels = like->second.SharedWith(*use.panels, weights.value);
    if (!panels && use.is_table) return absl::OkStatus();
    if (!panels) {
      INFER_RETURN_IF_ERROR(budget_.ChargeBytes(weights.bytes()));
      INFER_ASSIGN_OR_RETURN(panels, Pack(weights, *use.panels));
      panels = slab_.Take(*std::move(panels));
      if (is_large) packed_.try_emplace(sample, *panels);
    }
    weights.stored = store_.Add(*std::move(panels));
    slab_.Drop(std::exchange(weights.value, {}));
    return absl::OkStatus();
  }

  WeightStore& store_;
  Budget budget_;
  bool narrows_;
  PanelSlab slab_;
  std::unordered_map<uint64_t, PanelMatrix> packed_;  // By sample.
};

}  // namespace

std::vector<std::optional<WeightUse>> AgreedUses(const Graph& graph,
                                                 const std::vector<bool>& candidates) {
  std::vector<int> others = graph.CountUses();
  std::vector<std::optional<WeightUse>> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      const std::optional<WeightUse> use =
          id == kNoValue || !candidates[id] ? std::nullopt : UseOf(node, i, graph.values[id]);
      if (!use) continue;
      if (!uses[id]) uses[id] = use;
      if (uses[id]->panels == use->panels) --others[id];
      uses[id]->is_table &= use->is_table;
    }
  }
  for (size_t id = 0; id < uses.size(); ++id) {
    if (others[id] > 0) uses[id].reset();
  }
  return uses;
}

absl::Status PackWeights(Graph& graph, WeightStore& store, const Limits& limits, bool narrows) {
  Packer packer(store, limits, narrows);
  INFER_RETURN_IF_ERROR(packer.Run(graph, /*tables=*/false));
  return packer.Run(graph, /*tables=*/true);
}

}  // namespace infer
