#ifndef INFER_SRC_IMPORT_ONNX_OPS_INERT_ATTRIBUTES_H_
#define INFER_SRC_IMPORT_ONNX_OPS_INERT_ATTRIBUTES_H_

#include <string_view>

namespace infer::onnx {

// Whether no value of the attribute can change the answer at inference. A translation must read all
// the others.
bool IsInert(std::string_view op_type, std::string_view attribute);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_INERT_ATTRIBUTES_H_
