#ifndef INFER_SRC_IMPORT_ONNX_OPS_WINDOW_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_WINDOW_OPS_H_

#include "graph/expr.h"
#include "import/onnx/ops/site.h"
#include "ops/convolution/window.h"

namespace infer::onnx {

// The node's window. Its size is the attribute kernel_shape, or else that of the weights.
op::Window WindowOf(const Site& site, Expr weights = {});
// The same for an op that has no auto_pad.
op::Window PaddedWindowOf(const Site& site, Expr weights = {});

// The node's convolution of these operands, channels first. The bias may be missing.
Expr ConvolveAs(const Site& site, Expr x, Expr weights, Expr bias);

// The node's average pool, with the window's whole size as every divisor.
Expr AverageWholeWindows(const Site& site, Expr x);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_WINDOW_OPS_H_
