#ifndef INFER_IMPORT_ONNX_SINGLE_OP_H_
#define INFER_IMPORT_ONNX_SINGLE_OP_H_

#include <cstdint>
#include <string_view>

#include "graph/expr.h"
#include "infer/custom_op.h"

namespace infer::onnx {

// An op that is in no file, as the newest opset has it.
struct SingleOp {
  std::string_view name;  // After its domain and a dot, unless that is the default one.
  const Attributes& attributes;
  int outputs = 0;      // With 0, those that it gives without being asked.
  uint64_t number = 0;  // Tells apart random ops that have no seed.
};

// Errors stick in the builder. An input may be left out.
Exprs Translate(const SingleOp& op, const Exprs& inputs, Builder& builder);

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_SINGLE_OP_H_
