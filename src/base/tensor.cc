#include "infer/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/buffer.h"
#include "base/elements.h"
#include "base/errors.h"
#include "base/sizes.h"
#include "base/strings.h"

namespace infer {
namespace {

absl::Status CheckSize(std::span<const int64_t> shape, size_t size) {
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(shape));
  if (static_cast<size_t>(count) == size) return absl::OkStatus();
  return Invalid("the shape ", Shape(shape), " takes ", count, " elements, not ", size);
}

}  // namespace

absl::StatusOr<Tensor> Tensor::Allocate(ElementType type, const Shape& shape) {
  return Guarded([&]() -> absl::StatusOr<Tensor> {
    Tensor tensor;
    tensor.type_ = type;
    tensor.shape_ = shape;
    INFER_ASSIGN_OR_RETURN(tensor.size_, CheckedCount(shape));
    INFER_ASSIGN_OR_RETURN(tensor.data_, AllocateBytes(tensor.bytes()));
    if (IsString(type))
      std::ranges::fill(tensor.mutable_values<std::string_view>(), std::string_view());
    return tensor;
  });
}

absl::StatusOr<Tensor> Tensor::Copy(const TensorView& view) {
  return Guarded([&]() -> absl::StatusOr<Tensor> {
    INFER_RETURN_IF_ERROR(CheckSize(view.shape, view.size));
    if (view.data == nullptr && view.size > 0) return Invalid("the tensor's data is null");
    INFER_ASSIGN_OR_RETURN(Tensor tensor, Allocate(view.type, view.shape));
    if (IsString(view.type)) {
      const Strings strings = StringsAt(view.data, view.size);
      INFER_ASSIGN_OR_RETURN(tensor.data_, AllocateBytes(BlockBytes(strings)));
      CopyToBlock(strings, tensor.mutable_data());
    } else if (view.size > 0) {
      std::memcpy(tensor.mutable_data(), view.data, tensor.bytes());
    }
    return tensor;
  });
}

absl::StatusOr<Tensor> Tensor::Reshaped(const Shape& shape) const {
  return Guarded([&]() -> absl::StatusOr<Tensor> {
    if (!*this) return Invalid("the tensor holds nothing");
    INFER_RETURN_IF_ERROR(CheckSize(shape, size_));
    Tensor tensor = *this;
    tensor.shape_ = shape;
    return tensor;
  });
}

}  // namespace infer
