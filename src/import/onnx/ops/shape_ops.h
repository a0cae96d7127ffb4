#ifndef INFER_SRC_IMPORT_ONNX_OPS_SHAPE_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_SHAPE_OPS_H_

#include <cstdint>

#include "graph/expr.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {

// Cuts x along an axis into `count` parts, whose sizes are listed in `sizes`.
Exprs SplitBySizes(const Site& site, Expr x, int64_t axis, Expr sizes, int64_t count);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_SHAPE_OPS_H_
