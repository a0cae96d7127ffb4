#ifndef INFER_SRC_SERVER_NET_GRPC_PORT_H_
#define INFER_SRC_SERVER_NET_GRPC_PORT_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "server/api/service.h"
#include "server/net/tls.h"
#include "server/net/transport.h"

namespace infer::server {

// It also listens on --grpc_socket_path. `service` must last.
absl::StatusOr<std::unique_ptr<Transport>> StartGrpc(Service& service,
                                                     const std::optional<Tls>& tls);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_GRPC_PORT_H_
