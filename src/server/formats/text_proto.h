#ifndef INFER_SRC_SERVER_FORMATS_TEXT_PROTO_H_
#define INFER_SRC_SERVER_FORMATS_TEXT_PROTO_H_

#include <google/protobuf/message.h>

#include <string>

#include "absl/status/status.h"

namespace infer::server {

// Reads a configuration file. An error names the file, the line and the field.
absl::Status ReadTextProto(const std::string& path, google::protobuf::Message& message);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_TEXT_PROTO_H_
