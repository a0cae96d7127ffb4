#ifndef INFER_SRC_PASSES_LINEAR_NODE_H_
#define INFER_SRC_PASSES_LINEAR_NODE_H_

#include <optional>
#include <variant>

#include "ops/convolution/convolution.h"
#include "ops/product/matmul.h"
#include "passes/rewriter.h"

namespace infer {

// An f32 MatMul or Conv with no activation yet and a single reader, taken apart so that a rule can
// change it and emit it again.
struct LinearNode {
  std::variant<op::MatMul, op::Conv> op;
  ValueId x;
  ValueId weights;
  ValueId bias;
  ValueId residual;
  Sources sources;
  int64_t channel_axis;  // The axis of the weights that gives the result's last one.

  static std::optional<LinearNode> Find(Rewriter& rewriter, ValueId id);
  Expr Emit(Rewriter& rewriter, const op::Activation& activation = {});
};

}  // namespace infer

#endif  // INFER_SRC_PASSES_LINEAR_NODE_H_
