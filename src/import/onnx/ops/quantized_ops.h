#ifndef INFER_SRC_IMPORT_ONNX_OPS_QUANTIZED_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_QUANTIZED_OPS_H_

#include "import/onnx/ops/site.h"

namespace infer::onnx {

// The node's inputs `first` and the two after it: integers, their scale and their zero point, which
// may be missing. Parameters that are vectors lie along `axis`.
Expr DequantizeInput(const Site& site, int first, int64_t axis = 1);

// x on the grid of the node's inputs `scale` and the one after it, or else of `usual` type.
Expr QuantizeAsInputs(const Site& site, Expr x, int scale, ElementType usual);

struct ScaledIntegers {
  Expr integers;
  Expr scale;
  Expr zero_point;  // May be missing.
};
// Their matrix product in f32, from exact sums. `b` may have its parameters for each column.
Expr ScaledProduct(const Site& site, const ScaledIntegers& a, const ScaledIntegers& b);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_QUANTIZED_OPS_H_
