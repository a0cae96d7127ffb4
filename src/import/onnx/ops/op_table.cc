#include "import/onnx/ops/op_table.h"

#include "base/errors.h"

namespace infer::onnx {
namespace {

using OpTable = ByName<const OpEntry*>;

OpTable TableOf(std::initializer_list<OpEntries> families) {
  OpTable table;
  for (const OpEntries family : families) {
    for (const OpEntry& entry : family) table[entry.name] = &entry;
  }
  return table;
}

const OpEntry* LookUpOp(const NodeProto& node) {
  static const ByName<OpTable> kDomains = {
      {"", TableOf({AttentionOps(),     ControlFlowOps(), ElementwiseOps(), ImageOps(),
                    IndexingOps(),      LossOps(),        MatMulOps(),      NGramOps(),
                    NormalizationOps(), PackingOps(),     PatchOps(),       QuantizedOps(),
                    RandomOps(),        RecurrentOps(),   ReductionOps(),   SequenceOps(),
                    ShapeOps(),         SignalOps(),      StringOps(),      WindowOps()})},
      {"com.microsoft", TableOf({ContribAttentionOps(), ContribBlockOps(), ContribFusedOps(),
                                 ContribQuantizedOps(), ContribTokenizerOps()})},
      {"ai.onnx.ml", TableOf({MlEncoderOps(), MlFeatureOps(), MlLinearOps(), MlTreeOps()})}};
  const auto table = kDomains.find(node.domain);
  if (table == kDomains.end()) return nullptr;
  const auto found = table->second.find(node.op_type);
  return found != table->second.end() ? found->second : nullptr;
}

}  // namespace

bool IsBuiltIn(const NodeProto& node) { return LookUpOp(node) != nullptr; }

absl::StatusOr<const OpEntry*> FindOp(const NodeProto& node, int64_t opset) {
  const OpEntry* entry = LookUpOp(node);
  if (entry == nullptr) return Unsupported("the op is not supported");
  if (!node.domain.empty()) return entry;
  if (opset == 0) return Invalid("the model does not import ONNX's default opset");
  if (opset >= entry->oldest && opset <= kNewestOpset) return entry;
  return Unsupported("the model uses opset ", opset, ", and opsets ", kOldestOpset, " to ",
                     kNewestOpset, " are supported; onnx.version_converter can convert it");
}

}  // namespace infer::onnx
