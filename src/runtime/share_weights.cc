#include "runtime/share_weights.h"

#include <cstring>
#include <unordered_map>

#include "base/elements.h"
#include "graph/control_flow.h"
#include "runtime/model_data.h"

namespace infer {
namespace {

using ConstantsByBytes = std::unordered_multimap<size_t, Tensor>;

bool IsWorthSharing(const Tensor& constant) {
  constexpr size_t kLeastBytes = 4096;
  return constant && !IsString(constant.type()) && constant.bytes() >= kLeastBytes;
}

void GatherConstants(const Program& program, ConstantsByBytes& constants) {
  const auto gather = [&](const std::vector<Fact>& facts) {
    for (const Fact& fact : facts) {
      if (IsWorthSharing(fact.value)) constants.emplace(fact.value.bytes(), fact.value);
    }
  };
  gather(program.registers);
  for (const Stage& stage : program.stages) {
    gather(stage.graph.values);
    for (const Program& body : stage.bodies) GatherConstants(body, constants);
  }
}

absl::Status TakeEqualConstants(Graph& graph, const ConstantsByBytes& constants) {
  for (Node& node : graph.nodes) {
    INFER_RETURN_IF_ERROR(ChangeSubgraphs(
        node.op, [&](Graph& inner) { return TakeEqualConstants(inner, constants); }));
  }
  for (Fact& fact : graph.values) {
    if (!IsWorthSharing(fact.value)) continue;
    const auto [first, last] = constants.equal_range(fact.value.bytes());
    const auto equal = std::find_if(
        first, last, [&](const auto& other) { return SameWeights(fact.value, other.second); });
    if (equal != last) fact.value = equal->second;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ShareWeights(Graph& graph, WeightStore& store, std::span<const Model* const> others) {
  ConstantsByBytes constants;
  for (const Model* other : others) {
    if (other == nullptr) return Invalid("LoadOptions::share_weights_with holds a null pointer");
    const ModelData& data = ModelData::Of(*other);
    GatherConstants(data.program, constants);
    INFER_RETURN_IF_ERROR(store.ShareWith(*data.store));
  }
  return constants.empty() ? absl::OkStatus() : TakeEqualConstants(graph, constants);
}

}  // namespace infer
