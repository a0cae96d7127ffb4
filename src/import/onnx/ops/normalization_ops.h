#ifndef INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {

// Applies Softmax or one of its kin, `function`, along the node's axis. Before opset 13 that axis
// and those after it count as one.
Expr AlongSoftmaxAxis(const Site& site, absl::FunctionRef<Expr(Expr x, int64_t axis)> function);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_
