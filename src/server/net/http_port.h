#ifndef INFER_SRC_SERVER_NET_HTTP_PORT_H_
#define INFER_SRC_SERVER_NET_HTTP_PORT_H_

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/api/service.h"
#include "server/net/tls.h"
#include "server/net/transport.h"

namespace infer::server {

// For a connection past the limit.
inline constexpr std::string_view kTooManyConnections =
    "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nConnection: close\r\n"
    "Content-Length: 44\r\n\r\n"
    R"({"error":"the server has --max_connections"})";

// `service` must last.
absl::StatusOr<std::unique_ptr<Transport>> StartHttp(Service& service,
                                                     const std::optional<Tls>& tls);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_HTTP_PORT_H_
