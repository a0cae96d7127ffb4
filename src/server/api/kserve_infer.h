#ifndef INFER_SRC_SERVER_API_KSERVE_INFER_H_
#define INFER_SRC_SERVER_API_KSERVE_INFER_H_

// KServe's inference, with Triton's extension for binary tensors.
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/api/request.h"

namespace infer::server {

absl::StatusOr<Request> ReadModelInfer(const Settings& settings, std::string_view message);

// `body` must last, and is changed. Binary tensors follow the JSON if its length is given.
std::unique_ptr<Inference> InferFromJson(const Settings& settings, std::string& body,
                                         std::optional<size_t> json_bytes);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_KSERVE_INFER_H_
