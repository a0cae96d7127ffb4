#ifndef INFER_SRC_OPS_PRODUCT_ATTENTION_H_
#define INFER_SRC_OPS_PRODUCT_ATTENTION_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (q, k, v, mask?): softmax(scale * q @ k + mask) @ v, in f32, with MatMul's rules for batches.
// Heads are batch axes, and a group of heads shares its keys and values by broadcasting. The mask
// broadcasts to the scores. No importer makes it: a pass does.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  static constexpr Arity kArity = {3, 4};
  bool transpose_q = false;  // Swaps the operand's last two axes.
  bool transpose_k = false;
  bool transpose_v = false;
  float scale = 1;
  bool nan_to_zero = false;  // Of the softmax, as PyTorch has it for a row that is all masked.
  INFER_FIELDS(transpose_q, transpose_k, transpose_v, scale, nan_to_zero)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_PRODUCT_ATTENTION_H_
