#ifndef INFER_SRC_SERVER_API_KSERVE_STATUS_H_
#define INFER_SRC_SERVER_API_KSERVE_STATUS_H_

// What KServe and Triton tell of a server and its models. The ports are the default signature's.
#include <string>

#include "absl/status/statusor.h"
#include "kserve.pb.h"
#include "server/models/catalog.h"

namespace infer::server {

inference::ServerMetadataResponse KserveServer();
absl::StatusOr<inference::ModelMetadataResponse> KserveMetadata(const Catalog& catalog,
                                                                const VersionChoice& choice);
absl::StatusOr<inference::ModelConfigResponse> KserveConfig(const Catalog& catalog,
                                                            const VersionChoice& choice);
inference::RepositoryIndexResponse KserveIndex(const Catalog& catalog, bool only_ready);

// The REST form of those, where an int64 is a number as protobuf's own JSON would not have it.
std::string KserveJson(const google::protobuf::Message& message);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_KSERVE_STATUS_H_
