#include "server/formats/kserve_tensor.h"

#include <concepts>
#include <cstring>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"
#include "server/formats/tensor_room.h"

namespace infer::server {
namespace {

template <typename T>
const auto& ContentsFor(const inference::InferTensor::Contents& contents) {
  if constexpr (std::same_as<T, bool>)
    return contents.bool_contents();
  else if constexpr (std::same_as<T, float>)
    return contents.fp32_contents();
  else if constexpr (std::same_as<T, double>)
    return contents.fp64_contents();
  else if constexpr (std::same_as<T, int64_t>)
    return contents.int64_contents();
  else if constexpr (std::same_as<T, uint64_t>)
    return contents.uint64_contents();
  else if constexpr (std::same_as<T, std::string_view>)
    return contents.bytes_contents();
  else if constexpr (std::signed_integral<T>)
    return contents.int_contents();
  else
    return contents.uint_contents();
}

}  // namespace

std::string_view KserveNameOf(ElementType type) {
  constexpr std::string_view kNames[] = {"BOOL",  "INT8",   "UINT8", "INT16",  "UINT16",
                                         "INT32", "UINT32", "INT64", "UINT64", "FP16",
                                         "BF16",  "FP32",   "FP64",  "BYTES"};
  return kNames[static_cast<int>(type)];
}

absl::Status ReadRawElements(std::string_view bytes, Tensor& tensor) {
  if (!IsString(tensor.type())) return CopyNumbers(bytes, tensor);
  for (std::string_view& text : tensor.mutable_values<std::string_view>()) {
    uint32_t size = 0;
    if (bytes.size() >= sizeof(size)) std::memcpy(&size, bytes.data(), sizeof(size));
    if (bytes.size() < sizeof(size) + size)
      return Invalid("its bytes end before the last of its ", tensor.size(), " strings");
    text = bytes.substr(sizeof(size), size);
    bytes.remove_prefix(sizeof(size) + size);
  }
  return bytes.empty() ? absl::OkStatus()
                       : Invalid("it has ", bytes.size(), " bytes after its last string");
}

void AppendRawElements(std::string& out, const TensorView& tensor) {
  if (!IsString(tensor.type)) {
    out +=
        std::string_view(static_cast<const char*>(tensor.data), tensor.size * SizeOf(tensor.type));
    return;
  }
  for (const std::string_view text : StringsAt(tensor.data, tensor.size)) {
    const auto size = static_cast<uint32_t>(text.size());
    out.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(text);
  }
}

absl::Status ReadContents(const inference::InferTensor::Contents& contents, Tensor& tensor) {
  return WithElement(tensor.type(), [&]<typename T>(std::type_identity<T>) {
    if constexpr (Half<T>) {
      return Invalid(KserveNameOf(tensor.type()), " must come in raw_input_contents");
    } else {
      const auto& list = ContentsFor<T>(contents);
      if (std::cmp_not_equal(list.size(), tensor.size()))
        return Invalid("it has ", list.size(), " values for ", tensor.type(), tensor.shape());
      return CopyList(list, tensor.mutable_values<T>());
    }
  });
}

}  // namespace infer::server
