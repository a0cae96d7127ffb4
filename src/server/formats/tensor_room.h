#ifndef INFER_SRC_SERVER_FORMATS_TENSOR_ROOM_H_
#define INFER_SRC_SERVER_FORMATS_TENSOR_ROOM_H_

#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "base/errors.h"
#include "infer/tensor.h"

namespace infer::server {

// Makes one request's tensors, within a limit. Their strings are views, of the request or of what
// the room keeps.
class TensorRoom {
 public:
  explicit TensorRoom(int64_t most_bytes) : most_(most_bytes) {}

  int64_t most() const { return most_; }
  int64_t used() const { return used_; }

  absl::Status Charge(int64_t count, int64_t bytes_each = 1);
  absl::StatusOr<Tensor> Allocate(ElementType type, const Shape& shape);
  absl::StatusOr<std::string_view> Keep(std::string text);

 private:
  int64_t most_;
  int64_t used_ = 0;
  std::forward_list<std::string> kept_;
};

// Calls `use` with a std::type_identity of the C++ type of such elements.
template <typename Use>
auto WithElement(ElementType type, Use use) {
  using std::type_identity;
  switch (type) {
    using enum ElementType;
    case kBool:
      return use(type_identity<bool>());
    case kI8:
      return use(type_identity<int8_t>());
    case kU8:
      return use(type_identity<uint8_t>());
    case kI16:
      return use(type_identity<int16_t>());
    case kU16:
      return use(type_identity<uint16_t>());
    case kI32:
      return use(type_identity<int32_t>());
    case kU32:
      return use(type_identity<uint32_t>());
    case kI64:
      return use(type_identity<int64_t>());
    case kU64:
      return use(type_identity<uint64_t>());
    case kF16:
      return use(type_identity<Float16>());
    case kBf16:
      return use(type_identity<BFloat16>());
    case kF32:
      return use(type_identity<float>());
    case kF64:
      return use(type_identity<double>());
    case kString:
      break;
  }
  return use(type_identity<std::string_view>());
}

template <typename T>
concept Half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Copies a protobuf's list to the start of `out`, which is no shorter. Halves come as their bits.
template <typename T, typename List>
absl::Status CopyList(const List& list, std::span<T> out) {
  T* next = out.data();
  for (const auto& value : list) {
    if constexpr (std::is_same_v<T, std::string_view> ||
                  std::is_same_v<T, typename List::value_type>) {
      *next++ = value;
    } else {
      using Narrow = std::conditional_t<Half<T>, uint16_t, T>;
      if (!std::in_range<Narrow>(value))
        return Invalid(value, " is outside the range of ", ElementTypeOf<T>());
      *next++ = T{static_cast<Narrow>(value)};
    }
  }
  return absl::OkStatus();
}

// Fills a tensor of numbers from their little-endian bytes.
absl::Status CopyNumbers(std::string_view bytes, Tensor& tensor);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_FORMATS_TENSOR_ROOM_H_
