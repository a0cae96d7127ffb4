#ifndef INFER_SRC_CLI_CONVERT_H_
#define INFER_SRC_CLI_CONVERT_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "infer/tensor.h"

namespace infer::cli {

double ValueAt(const TensorView& tensor, size_t index);

// Reals are rounded to the nearest. A value that an integer type or bool cannot hold exactly, or a
// finite one beyond a floating-point type's range, is an error.
absl::StatusOr<Tensor> Convert(const Tensor& tensor, ElementType type);

}  // namespace infer::cli

#endif  // INFER_SRC_CLI_CONVERT_H_
