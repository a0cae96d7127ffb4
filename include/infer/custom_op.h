#ifndef INFER_CUSTOM_OP_H_
#define INFER_CUSTOM_OP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "infer/element_type.h"
#include "infer/shape.h"
#include "infer/tensor.h"

namespace infer {

using AttributeValue = std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>,
                                    std::vector<float>, std::vector<std::string>>;
using Attributes = std::map<std::string, AttributeValue, std::less<>>;

struct TensorType {
  ElementType type = ElementType::kF32;
  Shape shape;
};

struct MutableTensorView {
  ElementType type = ElementType::kF32;
  std::span<const int64_t> shape;
  void* data = nullptr;
  size_t size = 0;  // In elements.
};

// An op that the caller supplies, through LoadOptions::custom_ops. It takes the place of a built-in
// op with the same domain and name. Both functions may be called from several threads at once, and
// an exception that leaves either becomes a status.
struct CustomOp {
  std::string domain;  // "" for ONNX's default domain and for TensorFlow.
  std::string name;

  // The outputs' types and shapes. It is called at load, where a dimension may be kUnknownDim, and
  // again with every dimension known for each set of shapes that is prepared.
  std::function<absl::StatusOr<std::vector<TensorType>>(const Attributes& attributes,
                                                        std::span<const TensorType> inputs)>
      shape_rule;

  // Fills every output. The views last for the call.
  std::function<absl::Status(const Attributes& attributes, std::span<const TensorView> inputs,
                             std::span<const MutableTensorView> outputs)>
      run;

  // The caller's word that `run` neither allocates nor blocks. Without it, a `realtime` session
  // refuses the model.
  bool realtime = false;
};

}  // namespace infer

#endif  // INFER_CUSTOM_OP_H_
