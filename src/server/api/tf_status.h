#ifndef INFER_SRC_SERVER_API_TF_STATUS_H_
#define INFER_SRC_SERVER_API_TF_STATUS_H_

// What TensorFlow Serving tells of its models.
#include <string>

#include "absl/status/statusor.h"
#include "server/models/catalog.h"
#include "tf_serving.pb.h"

namespace infer::server {

tensorflow::serving::StatusProto ProtoOf(const absl::Status& status);

absl::StatusOr<tensorflow::serving::GetModelStatusResponse> ModelStatus(
    const Catalog& catalog, const VersionChoice& choice);
tensorflow::serving::ModelList ListModels(const Catalog& catalog);

tensorflow::serving::GetModelMetadataResponse TfMetadata(const Version& version);
absl::StatusOr<std::string> TfMetadataJson(const Version& version);

// Spaced as TensorFlow Serving's, since health checks search it for "state": "AVAILABLE".
absl::StatusOr<std::string> TfJson(const google::protobuf::Message& message);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_TF_STATUS_H_
