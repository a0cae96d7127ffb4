#ifndef INFER_SRC_SERVER_FORMATS_KSERVE_TENSOR_H_
#define INFER_SRC_SERVER_FORMATS_KSERVE_TENSOR_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "infer/tensor.h"
#include "kserve.pb.h"

// KServe's forms of a tensor's elements, apart from JSON. Strings that are read are views.

namespace infer::server {

// "FP32", "BYTES" and so on.
std::string_view KserveNameOf(ElementType type);

// Little-endian numbers, or strings that each follow their length in four bytes.
absl::Status ReadRawElements(std::string_view bytes, Tensor& tensor);
void AppendRawElements(std::string& out, const TensorView& tensor);

absl::Status ReadContents(const inference::InferTensor::Contents& contents, Tensor& tensor);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_KSERVE_TENSOR_H_
