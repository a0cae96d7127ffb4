#ifndef INFER_SRC_IMPORT_ONNX_TENSOR_READER_H_
#define INFER_SRC_IMPORT_ONNX_TENSOR_READER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "import/onnx/proto.h"
#include "infer/tensor.h"

namespace infer::onnx {

// For a TensorProto.DataType. Those that libinfer lacks are refused by name.
absl::StatusOr<ElementType> ElementTypeFor(int64_t data_type);

// Copies tensors straight from the model's file, or from a file beside it, to where they stay.
class TensorReader {
 public:
  TensorReader(Wire& wire, std::string folder) : wire_(wire), folder_(std::move(folder)) {}

  // 4-bit integers are refused without `nibbles`. With it they come as i8 or u8, and set it.
  absl::StatusOr<Tensor> Read(const StoredTensor& stored, Budget& budget, bool* nibbles = nullptr);

 private:
  struct Header;

  absl::StatusOr<Tensor> ReadDense(std::string_view message, Budget& budget,
                                   bool* nibbles = nullptr);
  absl::StatusOr<Tensor> ReadElements(const Header& header, std::string_view message,
                                      Budget& budget);
  absl::StatusOr<Tensor> ReadStrings(const Header& header, std::string_view message,
                                     Budget& budget);
  absl::StatusOr<Tensor> ReadSparse(std::string_view message, Budget& budget);
  absl::StatusOr<Tensor> ReadExternal(const Header& header, Budget& budget);
  absl::Status ReadListed(std::string_view message, Tensor& tensor);

  Wire& wire_;
  std::string folder_;
  // Most models keep all their weights in one file; some have thousands, too many to hold open.
  std::string_view open_name_;
  File open_file_;
};

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_TENSOR_READER_H_
