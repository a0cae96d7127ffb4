#include "import/onnx/ops/inert_attributes.h"

#include <algorithm>

#include "import/kit/name_list.h"

namespace infer::onnx {
namespace {

struct InertAttribute {
  std::string_view name;
  std::string_view ops;  // Empty for every op.
};

constexpr InertAttribute kInertAttributes[] = {
    // From before opset 7; converters leave them behind.
    {"broadcast", "Add And Div Equal Gemm Greater Less Mul Or Pow Sub Xor"},
    {"consumed_inputs"},
    {"is_test", "BatchNormalization Dropout"},
    {"output_sequence", "GRU LSTM RNN"},
    // For training.
    {"ratio", "Dropout"},
    // For float8, which is refused.
    {"round_mode", "Cast CastLike"},
    {"saturate", "Cast CastLike QuantizeLinear"},
    // The type of a container with nothing in it.
    {"type", "Optional"},
    // Hints that leave a runtime free.
    {"chunk_size", "LinearAttention"},
    {"sorted", "TopK"},
    // For operands that are refused.
    {"qk_norm_epsilon", "GroupQueryAttention"},
};

}  // namespace

bool IsInert(std::string_view op_type, std::string_view attribute) {
  // ONNX keeps such names for the notes of tools.
  if (attribute.starts_with("__")) return true;
  return std::ranges::any_of(kInertAttributes, [&](const InertAttribute& inert) {
    return inert.name == attribute && (inert.ops.empty() || IsOneOf(op_type, inert.ops));
  });
}

}  // namespace infer::onnx
