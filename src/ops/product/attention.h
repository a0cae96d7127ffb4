#ifndef INFER_SRC_OPS_PRODUCT_ATTENTION_H_
#define INFER_SRC_OPS_PRODUCT_ATTENTION_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/op.h"
#include "ops/product/quantized.h"

namespace infer::op {

// For quantised attention: the grids that its operands lie on, and those that it rounds to.
struct AttentionGrids {
  Grid q;
  Grid k;
  Grid v;
  std::optional<Grid> product;  // Of q and k, before the scale.
  Grid weights;                 // After the softmax.
  INFER_FIELDS(q, k, v, product, weights)
};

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
  std::optional<AttentionGrids> grids;
  float cap = 0;  // If not zero, the scaled product x becomes cap * tanh(x).
  INFER_FIELDS(transpose_q, transpose_k, transpose_v, scale, nan_to_zero, grids, cap)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_PRODUCT_ATTENTION_H_
