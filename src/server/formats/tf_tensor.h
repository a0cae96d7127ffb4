#ifndef INFER_SRC_SERVER_FORMATS_TF_TENSOR_H_
#define INFER_SRC_SERVER_FORMATS_TF_TENSOR_H_

#include "absl/status/statusor.h"
#include "infer/port.h"
#include "infer/tensor.h"
#include "server/formats/tensor_room.h"
#include "tensorflow_core.pb.h"

// TensorFlow's messages for tensors.

namespace infer::server {

// It must be of `type`. Strings are views of `proto`.
absl::StatusOr<Tensor> ReadTensorProto(const tensorflow::TensorProto& proto, ElementType type,
                                       TensorRoom& room);

// Strings go in their list even with `as_content`, since Python's clients read no other.
void WriteTensorProto(const TensorView& tensor, bool as_content, tensorflow::TensorProto& proto);

tensorflow::TensorInfo TensorInfoOf(const PortInfo& port);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_TF_TENSOR_H_
