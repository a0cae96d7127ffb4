#ifndef INFER_SRC_SERVER_API_TF_EXAMPLES_H_
#define INFER_SRC_SERVER_API_TF_EXAMPLES_H_

// TensorFlow Serving's methods that take tf.Examples.
#include <memory>
#include <string>
#include <string_view>

#include "server/api/request.h"

namespace infer::server {

absl::StatusOr<Request> ReadClassify(const Settings& settings, std::string_view message);
absl::StatusOr<Request> ReadRegress(const Settings& settings, std::string_view message);
absl::StatusOr<Request> ReadMultiInference(const Settings& settings, std::string_view message);

// `body` must last, and is changed.
std::unique_ptr<Inference> ClassifyFromJson(const Settings& settings, std::string& body);
std::unique_ptr<Inference> RegressFromJson(const Settings& settings, std::string& body);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_TF_EXAMPLES_H_
