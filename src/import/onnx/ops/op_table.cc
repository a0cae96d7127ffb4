#include "import/onnx/ops/op_table.h"

#include "base/errors.h"

namespace infer::onnx {
namespace {

const OpEntry* LookUpOp(const NodeProto& node) {
  if (node.domain == "com.microsoft") {
    const auto found = std::ranges::find(ContribOps(), node.op_type, &OpEntry::name);
    return found != ContribOps().end() ? &*found : nullptr;
  }
  static const ByName<const OpEntry*> kTable = [] {
    ByName<const OpEntry*> table;
    for (const OpEntries family :
         {AttentionOps(), ControlFlowOps(), ElementwiseOps(), ImageOps(), IndexingOps(), LossOps(),
          MatMulOps(), NormalizationOps(), PackingOps(), PatchOps(), QuantizedOps(), RandomOps(),
          RecurrentOps(), ReductionOps(), SequenceOps(), ShapeOps(), SignalOps(), WindowOps()}) {
      for (const OpEntry& entry : family) table[entry.name] = &entry;
    }
    return table;
  }();
  const auto found = kTable.find(node.op_type);
  return node.domain.empty() && found != kTable.end() ? found->second : nullptr;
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
