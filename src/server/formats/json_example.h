#ifndef INFER_SRC_SERVER_FORMATS_JSON_EXAMPLE_H_
#define INFER_SRC_SERVER_FORMATS_JSON_EXAMPLE_H_

#include <string>

#include "absl/status/statusor.h"
#include "server/formats/json.h"
#include "server/formats/tensor_room.h"

namespace infer::server {

// A serialised tf.Example. Each member of `object` is a feature: a value, or a list of one kind.
// 1 and true are integers there, and 1.0 is a float.
absl::StatusOr<std::string> ExampleOfJson(const Json& object, TensorRoom& room);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_JSON_EXAMPLE_H_
