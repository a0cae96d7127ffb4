#ifndef INFER_SRC_SERVER_FORMATS_JSON_TENSOR_H_
#define INFER_SRC_SERVER_FORMATS_JSON_TENSOR_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "infer/tensor.h"
#include "server/formats/json.h"
#include "server/formats/tensor_room.h"

// Tensors as nested JSON lists. Any string may come as {"b64": "..."}.

namespace infer::server {

bool IsBase64(const Json& value);
// Of a string, or of such an object.
absl::StatusOr<std::string_view> BytesOfJson(const Json& value, TensorRoom& room);

// Refuses one that the type cannot hold, but rounds a real.
absl::StatusOr<int64_t> IntegerOfJson(const Json& value);
absl::StatusOr<float> FloatOfJson(const Json& value);

// As its first item at each depth has it.
Shape ShapeOfJson(const Json& value);

// Writes `value`, which must have that shape throughout, to the tensor's elements from `first` on.
absl::Status ReadJsonElements(const Json& value, std::span<const int64_t> shape, Tensor& tensor,
                              int64_t first, TensorRoom& room);

// The fewest digits that give the value back, with ".0" if it is whole.
void AppendJsonReal(std::string& out, float value);
// As a string if it is UTF-8 and `base64` is not set.
void AppendJsonBytes(std::string& out, std::string_view bytes, bool base64 = false);

// The elements from `first` on, in lists of that shape.
void AppendJsonElements(std::string& out, const TensorView& tensor, std::span<const int64_t> shape,
                        int64_t first = 0, bool base64 = false);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_JSON_TENSOR_H_
