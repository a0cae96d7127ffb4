#ifndef INFER_SRC_IMPORT_ONNX_OPS_OP_TABLE_H_
#define INFER_SRC_IMPORT_ONNX_OPS_OP_TABLE_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/expr.h"
#include "import/onnx/proto.h"

namespace infer::onnx {

class Site;

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;
// The ops of com.microsoft have one version, whichever opset of the default domain the model
// imports.
inline constexpr int64_t kContribOpset = 13;

// An op, which in the default domain is in every opset from `oldest` on.
struct OpEntry {
  std::string_view name;
  Expr (*translate)(Site& site);
  int64_t oldest = kOldestOpset;
};

using OpEntries = std::span<const OpEntry>;

// The translation for a node, or the reason that there is none.
absl::StatusOr<const OpEntry*> FindOp(const NodeProto& node, int64_t opset);

// Whether there is one in any opset.
bool IsBuiltIn(const NodeProto& node);

// One for each file of translations.
OpEntries AttentionOps();
OpEntries ControlFlowOps();
OpEntries ElementwiseOps();
OpEntries ImageOps();
OpEntries IndexingOps();
OpEntries LossOps();
OpEntries MatMulOps();
OpEntries NGramOps();
OpEntries NormalizationOps();
OpEntries PackingOps();
OpEntries PatchOps();
OpEntries QuantizedOps();
OpEntries RandomOps();
OpEntries RecurrentOps();
OpEntries ReductionOps();
OpEntries SequenceOps();
OpEntries ShapeOps();
OpEntries SignalOps();
OpEntries StringOps();
OpEntries WindowOps();
// Of the domain com.microsoft.
OpEntries ContribAttentionOps();
OpEntries ContribBlockOps();
OpEntries ContribFusedOps();
OpEntries ContribQuantizedOps();
OpEntries ContribTokenizerOps();
// Of ai.onnx.ml.
OpEntries MlEncoderOps();
OpEntries MlFeatureOps();
OpEntries MlLinearOps();
OpEntries MlTreeOps();

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_OP_TABLE_H_
