#ifndef INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {

// Applies Softmax or one of its kin, `function`, along the node's axis. Before opset 13 that axis
// and those after it count as one.
Expr AlongSoftmaxAxis(const Site& site, absl::FunctionRef<Expr(Expr x, int64_t axis)> function);

// What a layer norm finds over the axes from `axis` on, which are kept.
struct Statistics {
  Expr mean;
  Expr inverse_deviation;
};
Statistics StatisticsOf(Expr x, int64_t axis, float epsilon, bool subtract_mean);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_NORMALIZATION_OPS_H_
