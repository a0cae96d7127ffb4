#ifndef INFER_SRC_SERVER_API_REQUEST_H_
#define INFER_SRC_SERVER_API_REQUEST_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/errors.h"
#include "server/formats/parsed_message.h"
#include "server/models/catalog.h"
#include "server/settings.h"
#include "server/work/inference.h"

namespace infer::server {

// An inference, and the version that it asks for.
struct Request {
  VersionChoice choice;  // Its text may be the inference's.
  std::unique_ptr<Inference> inference;
  int64_t parsed_bytes = 0;
};

// Makes one from a gRPC method's message, which it needs no longer afterwards.
using RequestReader = absl::StatusOr<Request> (*)(const Settings& settings,
                                                  std::string_view message);

// The reader for a `Kind` of inference that is made from its parsed `Message`.
template <typename Kind, typename Message>
absl::StatusOr<Request> ReadRequest(const Settings& settings, std::string_view bytes) {
  INFER_ASSIGN_OR_RETURN(Parsed<Message> message,
                         Parsed<Message>::From(bytes, settings.max_tensor_bytes));
  INFER_ASSIGN_OR_RETURN(const VersionChoice choice, Kind::ChoiceIn(*message));
  const int64_t parsed_bytes = message.bytes();
  return Request{choice, std::make_unique<Kind>(settings, std::move(message)), parsed_bytes};
}

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_API_REQUEST_H_
