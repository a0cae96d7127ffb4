#ifndef INFER_SRC_SERVER_NET_TLS_H_
#define INFER_SRC_SERVER_NET_TLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "tf_serving_config.pb.h"

namespace infer::server {

using Tls = tensorflow::serving::SSLConfig;

// Reads an ssl_config_file, and refuses one with which no handshake could succeed.
absl::StatusOr<Tls> ReadTls(const std::string& path);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_NET_TLS_H_
