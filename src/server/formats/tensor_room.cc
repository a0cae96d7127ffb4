#include "server/formats/tensor_room.h"

#include <algorithm>

#include "base/sizes.h"
#include "infer/limits.h"

namespace infer::server {

absl::Status TensorRoom::Charge(int64_t count, int64_t bytes_each) {
  if (bytes_each > 0 && count > (most_ - used_) / bytes_each)
    return Exhausted("the request's tensors take more than --max_tensor_bytes, which is ", most_);
  used_ += count * bytes_each;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> TensorRoom::Allocate(ElementType type, const Shape& shape) {
  if (shape.rank() > Limits().max_rank)
    return Invalid("the rank is ", shape.rank(), "; expected at most ", Limits().max_rank);
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  INFER_RETURN_IF_ERROR(Charge(count, static_cast<int64_t>(SizeOf(type))));
  return Tensor::Allocate(type, shape);
}

absl::StatusOr<std::string_view> TensorRoom::Keep(std::string text) {
  INFER_RETURN_IF_ERROR(Charge(static_cast<int64_t>(text.size() + sizeof(std::string))));
  return kept_.emplace_front(std::move(text));
}

absl::Status CopyNumbers(std::string_view bytes, Tensor& tensor) {
  if (bytes.size() != tensor.bytes()) {
    return Invalid(tensor.type(), tensor.shape(), " takes ", tensor.bytes(), " bytes, not ",
                   bytes.size());
  }
  auto* const out = static_cast<char*>(tensor.mutable_data());
  if (tensor.type() == ElementType::kBool) {
    std::ranges::transform(bytes, out, [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(bytes, out);
  }
  return absl::OkStatus();
}

}  // namespace infer::server
