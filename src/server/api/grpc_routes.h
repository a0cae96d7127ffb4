#ifndef INFER_SRC_SERVER_API_GRPC_ROUTES_H_
#define INFER_SRC_SERVER_API_GRPC_ROUTES_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/api/service.h"
#include "server/work/call.h"

namespace infer::server {

// For a method with one reply, named as in "/package.Service/Method". The call's body is its
// message, packed or not. It is answered, now or later.
void HandleGrpc(Service& service, std::string_view method, const std::shared_ptr<Call>& call);

// The one method that streams. Its request gives this reply, which is to be sent when it changes.
inline constexpr std::string_view kWatchHealth = "/grpc.health.v1.Health/Watch";
absl::StatusOr<std::string> WatchedHealth(const Service& service, std::string_view request);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_GRPC_ROUTES_H_
