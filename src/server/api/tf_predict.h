#ifndef INFER_SRC_SERVER_API_TF_PREDICT_H_
#define INFER_SRC_SERVER_API_TF_PREDICT_H_

// TensorFlow Serving's Predict.
#include <memory>
#include <string>
#include <string_view>

#include "server/api/request.h"
#include "server/formats/json.h"

namespace infer::server {

absl::StatusOr<Request> ReadPredict(const Settings& settings, std::string_view message);

// In rows or in columns. `body` must last, and is changed.
std::unique_ptr<Inference> PredictFromJson(const Settings& settings, std::string& body);

// Shared with the other methods.
absl::StatusOr<std::string_view> SignatureNameIn(const Json& request);
void Describe(const Version& version, std::string_view signature,
              tensorflow::serving::ModelSpec& spec);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_TF_PREDICT_H_
