#ifndef INFER_SRC_IMPORT_TFLITE_OPS_OP_TABLE_H_
#define INFER_SRC_IMPORT_TFLITE_OPS_OP_TABLE_H_

#include <span>
#include <string_view>
#include <variant>

#include "import/tflite/ops/op_call.h"

namespace infer::tflite {

// The op is TensorFlow's of this name, with its options as the attributes. If the name is empty, it
// is the op's own without underscores.
struct Mirror {
  std::string_view name;
  bool moves = false;  // It works on the integers of a quantised tensor as they are.
};

// How to translate the ops with these names, which spaces separate. A result of f32 is then
// quantised if its tensor is.
struct OpRule {
  using One = Expr (*)(const OpCall& call);
  using Many = Exprs (*)(const OpCall& call);
  using Any = Values (*)(const OpCall& call);

  std::string_view names;
  std::variant<Mirror, One, Many, Any> how;
  OptionsLayout layout;
};

std::span<const OpRule> ArrayRules();
std::span<const OpRule> ControlRules();
std::span<const OpRule> LayerRules();
std::span<const OpRule> MathRules();
std::span<const OpRule> RecurrentRules();
std::span<const OpRule> StableHloRules();
// These have custom ops.
std::span<const OpRule> DetectionRules();
std::span<const OpRule> MediaPipeRules();
std::span<const OpRule> SignalRules();

const OpRule* FindRule(const FlatFile& file, const fb::Operator& op);
bool IsSupported(const FlatFile& file, const fb::Operator& op, const LoadOptions& options,
                 const TensorFlowOps& tensorflow);

// One value for each of its outputs.
Values TranslateOp(Frame& frame, const fb::Operator& op);

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_OPS_OP_TABLE_H_
