#ifndef INFER_SRC_SERVER_API_REST_ROUTES_H_
#define INFER_SRC_SERVER_API_REST_ROUTES_H_

#include <memory>
#include <string_view>

#include "server/api/service.h"
#include "server/work/call.h"

namespace infer::server {

struct RestHead {
  std::string_view method;
  std::string_view path;              // Still with its percent escapes.
  std::string_view content_encoding;  // The headers' values, or empty.
  std::string_view json_bytes;        // Inference-Header-Content-Length.
};

// The call is answered, now or later. `head` need not last.
void HandleRest(Service& service, const RestHead& head, const std::shared_ptr<Call>& call);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_REST_ROUTES_H_
