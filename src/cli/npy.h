#ifndef INFER_SRC_CLI_NPY_H_
#define INFER_SRC_CLI_NPY_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "infer/tensor.h"

// NumPy's .npy files, over the public API alone. The CMake target is infer_npy.

namespace infer::cli {

bool IsNpy(std::string_view bytes);

// Takes versions 1 to 3, either byte order and Fortran order. The tensor has the file's type.
absl::StatusOr<Tensor> ParseNpy(std::string_view bytes);
absl::StatusOr<Tensor> ReadNpy(const std::string& path);

// NumPy has no bf16, so that type is written as f32.
absl::Status WriteNpy(const std::string& path, const TensorView& tensor);

}  // namespace infer::cli

#endif  // INFER_SRC_CLI_NPY_H_
