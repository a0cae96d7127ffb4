#ifndef INFER_SRC_SERVER_FORMATS_PARSED_MESSAGE_H_
#define INFER_SRC_SERVER_FORMATS_PARSED_MESSAGE_H_

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/errors.h"

namespace infer::server {

// Two bytes of a request can stand for a whole object, so parsing stops once the message's arena
// has passed `most_bytes`.
absl::Status ParseOnArena(std::string_view bytes, int64_t most_bytes,
                          google::protobuf::Message& message);

// A request's message, with its arena.
template <typename Message>
class Parsed {
 public:
  static absl::StatusOr<Parsed> From(std::string_view bytes, int64_t most_bytes) {
    Parsed parsed;
    INFER_RETURN_IF_ERROR(ParseOnArena(bytes, most_bytes, *parsed.message_));
    return parsed;
  }

  const Message& operator*() const { return *message_; }
  const Message* operator->() const { return message_; }
  // Apart from the bytes of long strings.
  int64_t bytes() const { return static_cast<int64_t>(arena_->SpaceAllocated()); }

 private:
  Parsed() = default;

  std::unique_ptr<google::protobuf::Arena> arena_ = std::make_unique<google::protobuf::Arena>();
  Message* message_ = google::protobuf::Arena::CreateMessage<Message>(arena_.get());
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_PARSED_MESSAGE_H_
