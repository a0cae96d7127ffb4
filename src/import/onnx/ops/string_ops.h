#ifndef INFER_SRC_IMPORT_ONNX_OPS_STRING_OPS_H_
#define INFER_SRC_IMPORT_ONNX_OPS_STRING_OPS_H_

#include "graph/expr.h"
#include "import/onnx/proto.h"

namespace infer::onnx {

// A vector, with its own copy of the bytes.
Expr StringsConstant(Builder& builder, const Names& texts);

// ONNX's Cast, which also writes numbers as strings and reads them back.
Expr CastAny(Expr x, ElementType to);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_STRING_OPS_H_
