#ifndef INFER_SRC_IMPORT_KIT_PROTOBUF_H_
#define INFER_SRC_IMPORT_KIT_PROTOBUF_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "platform/files.h"

namespace infer {

// A protobuf file, of which only the parts that are looked at are read. The first error sticks, and
// ends every loop over Fields.
struct Wire {
  FileImage image;
  absl::Status status;
  std::string_view name = "the file";  // For messages.

  // The bytes must outlive it.
  static Wire Over(std::string_view bytes, std::string_view name);
};

// Takes a varint off the front, or gives nothing if there is none.
std::optional<uint64_t> TakeVarint(std::string_view& bytes);

// The fields of one message: `for (Fields field(wire, message); field.Next();)`. Asking for the
// wrong kind of value is an error of the file's, and gives zero or nothing.
class Fields {
 public:
  Fields(Wire& wire, std::string_view message) : wire_(wire), rest_(message) {}

  bool Next();
  uint32_t tag() const { return tag_; }

  int64_t Int();
  uint32_t Fixed32();
  float Float();
  std::string_view Text();
  // A nested message or a block of weights, still in the file.
  std::string_view Unread();

  // This field's part of a repeated one, packed or not.
  void EachInt(absl::FunctionRef<void(int64_t)> use);
  // The same for elements of `width` bytes, 4 or 8, which stay in the file.
  std::string_view UnreadFixed(size_t width);

 private:
  enum class Kind : uint8_t { kVarint, kFixed32, kFixed64, kBytes };

  bool Expect(Kind kind);
  void Damaged(std::string_view why);

  Wire& wire_;
  std::string_view rest_;
  const char* start_ = nullptr;
  uint32_t tag_ = 0;
  Kind kind_ = Kind::kVarint;
  int64_t integer_ = 0;
  std::string_view bytes_;
};

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_PROTOBUF_H_
