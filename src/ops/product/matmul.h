#ifndef INFER_SRC_OPS_PRODUCT_MATMUL_H_
#define INFER_SRC_OPS_PRODUCT_MATMUL_H_

#include <cstdint>
#include <string_view>

#include "ops/elementwise/elementwise.h"
#include "ops/op.h"

namespace infer::op {

// (a, b, bias?, residual?): activation(a @ b + bias + residual), with NumPy's rules for vectors and
// batches. The bias is [n], and the residual has the result's shape.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static constexpr Arity kArity = {2, 4};

  bool transpose_a = false;  // Swaps the operand's last two axes.
  bool transpose_b = false;
  Activation activation;
  INFER_FIELDS(transpose_a, transpose_b, activation)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  Dims ProductOf(const Dims& a, const Dims& b) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_PRODUCT_MATMUL_H_
