#ifndef INFER_SRC_OPS_ATTENTION_H_
#define INFER_SRC_OPS_ATTENTION_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// A batch of matrices that lies somewhere in a dense operand, in elements.
struct MatrixView {
  Shape shape;
  Ints strides;  // 0 along an axis of size 1.
  int64_t offset = 0;
};

// (q, k, v, mask?): softmax(scale * q @ k + mask) @ v, in f32. No importer makes it: a pass does,
// once shapes are known. The operands are read through views of one rank, which saves the copies
// that would split them into heads. Views broadcast along the batch axes, and the mask's rows too.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  static constexpr Arity kArity = {3, 4};
  MatrixView q;     // [batch..., rows, depth]
  MatrixView k;     // [batch..., depth, keys]
  MatrixView v;     // [batch..., keys, width]
  MatrixView mask;  // [batch..., rows, keys]
  float scale = 1;
  bool nan_to_zero = false;  // Of the softmax, as PyTorch has it for a row that is all masked.
  bool bf16 = false;         // Both products round their operands to bf16, where the CPU can.
  Shape product;             // [batch..., rows, width]
  Ints perm;                 // Transposes the product into the result, and keeps the last axis.
  Inferred Infer(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_ATTENTION_H_
