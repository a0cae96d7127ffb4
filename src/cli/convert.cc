#include "cli/convert.h"

#include <cmath>
#include <cstdint>

#include "base/elements.h"
#include "base/errors.h"

namespace infer::cli {

double ValueAt(const TensorView& tensor, size_t index) {
  return LoadReal(tensor.type, tensor.data, static_cast<int64_t>(index));
}

absl::StatusOr<Tensor> Convert(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  if (IsString(type) || IsString(tensor.type()))
    return Invalid("the array is ", tensor.type(), ", which does not convert to ", type);
  INFER_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(type, tensor.shape()));
  for (int64_t i = 0; i < static_cast<int64_t>(tensor.size()); ++i) {
    const double value = RealAt(tensor, i);
    if (IsFloat(type) || IsFloat(tensor.type())) {
      StoreReal(type, result.mutable_data(), i, value);
    } else {
      StoreInteger(type, result.mutable_data(), i, IntegerAt(tensor, i));
    }
    const double stored = RealAt(result, i);
    if (IsFloat(type) ? std::isinf(stored) && !std::isinf(value) : stored != value) {
      return Invalid("element ", i, " is ", value, ", which ", type, " cannot hold");
    }
  }
  return result;
}

}  // namespace infer::cli
