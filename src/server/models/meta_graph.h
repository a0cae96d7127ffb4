#ifndef INFER_SRC_SERVER_MODELS_META_GRAPH_H_
#define INFER_SRC_SERVER_MODELS_META_GRAPH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tf_serving.pb.h"

namespace infer::server {

// The signatures of a saved_model.pb's graph with just these tags. If there are none, it takes the
// graph tagged "serve", or else the first, and gives its tags.
absl::StatusOr<tensorflow::serving::SignatureDefMap> ReadSignatureDefs(
    const std::string& path, std::vector<std::string>& tags);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_META_GRAPH_H_
