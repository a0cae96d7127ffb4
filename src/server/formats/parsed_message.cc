#include "server/formats/parsed_message.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace infer::server {
namespace {

class WatchedInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  WatchedInput(std::string_view bytes, const google::protobuf::Arena& arena, int64_t most_bytes)
      : input_(bytes.data(), static_cast<int>(bytes.size()), kBlockBytes),
        arena_(arena),
        most_(most_bytes) {}

  bool passed_limit() const { return std::cmp_greater(arena_.SpaceAllocated(), most_); }

  bool Next(const void** data, int* size) override {
    return !passed_limit() && input_.Next(data, size);
  }
  void BackUp(int count) override { input_.BackUp(count); }
  bool Skip(int count) override { return input_.Skip(count); }
  int64_t ByteCount() const override { return input_.ByteCount(); }

 private:
  static constexpr int kBlockBytes = 64 << 10;

  google::protobuf::io::ArrayInputStream input_;
  const google::protobuf::Arena& arena_;
  int64_t most_;
};

}  // namespace

absl::Status ParseOnArena(std::string_view bytes, int64_t most_bytes,
                          google::protobuf::Message& message) {
  // A list doubles as it grows, and the arena keeps each smaller copy.
  constexpr int64_t kSlack = 4;
  constexpr int64_t kHeadroom = 1 << 20;
  WatchedInput input(bytes, *message.GetArena(), kSlack * most_bytes + kHeadroom);
  const bool parsed = message.ParseFromZeroCopyStream(&input);
  if (input.passed_limit())
    return Exhausted("the message has too many parts for --max_tensor_bytes, which is ",
                     most_bytes);
  return parsed ? absl::OkStatus() : Invalid("the message is no ", message.GetTypeName());
}

}  // namespace infer::server
