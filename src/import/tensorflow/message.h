#ifndef INFER_SRC_IMPORT_TENSORFLOW_MESSAGE_H_
#define INFER_SRC_IMPORT_TENSORFLOW_MESSAGE_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace infer::tf {

// A protobuf message, read in place. Each query is one scan, and a field of another wire type
// counts as absent. Damage throws, so use it only inside Decode.
class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }

  bool Has(uint32_t field) const;
  // A varint, or the bits of a fixed-width field.
  int64_t Int(uint32_t field) const;
  std::string_view Text(uint32_t field) const;
  Message Child(uint32_t field) const { return Message(Text(field)); }

  void ForEach(uint32_t field, absl::FunctionRef<void(Message)> visit) const;
  // Packed or not. `width` is 4 or 8 for fixed-width numbers, and 0 for varints.
  void ForEachNumber(uint32_t field, int width, absl::FunctionRef<void(int64_t)> visit) const;

 private:
  std::string_view bytes_;
};

// Gives what `body` does, or an error that says that `what` is damaged.
absl::Status Decode(std::string_view what, absl::FunctionRef<absl::Status()> body);

// Takes a varint off the front. Damage throws.
uint64_t TakeVarint(std::string_view& bytes);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_MESSAGE_H_
