#ifndef INFER_SRC_IMPORT_TFLITE_CONSTANTS_H_
#define INFER_SRC_IMPORT_TFLITE_CONSTANTS_H_

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "import/tflite/flat_file.h"
#include "infer/tensor.h"

namespace infer::tflite {

// A tensor's elements as the file has them, dense and at least a byte each. It holds nothing if the
// file has none.
absl::StatusOr<Tensor> ReadConstant(const FlatFile& file, const fb::Tensor& tensor, Budget& budget);

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_CONSTANTS_H_
