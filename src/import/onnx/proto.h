#ifndef INFER_SRC_IMPORT_ONNX_PROTO_H_
#define INFER_SRC_IMPORT_ONNX_PROTO_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "base/sizes.h"
#include "import/kit/protobuf.h"
#include "infer/tensor.h"

// The structure of onnx.proto's messages. Text points into the Wire, and tensors stay in the file.

namespace infer::onnx {

using Names = std::vector<std::string_view>;

// Abseil's hash tables do not survive a failed allocation, and running out of memory is a status.
template <typename T>
using ByName = std::unordered_map<std::string_view, T>;

struct GraphProto;

struct StoredTensor {
  std::string_view message;  // A TensorProto or a SparseTensorProto, unread.
  bool sparse = false;
  const Tensor* given = nullptr;  // In place of the message, for an op that is in no file.
};

struct AttributeProto {
  // AttributeProto.AttributeType, with a sparse tensor counted as a tensor.
  enum class Kind : uint8_t {
    kOther,
    kFloat,
    kInt,
    kString,
    kTensor,
    kGraph,
    kFloats,
    kInts,
    kStrings,
  };

  std::string_view name;
  std::string_view reference;  // In a function: the caller's attribute that this one stands for.
  Kind kind = Kind::kOther;
  float real = 0;
  int64_t integer = 0;
  std::string_view text;
  StoredTensor tensor;
  std::shared_ptr<const GraphProto> graph;
  std::vector<float> reals;
  std::vector<int64_t> integers;
  Names texts;
};

struct NodeProto {
  std::string_view name;  // Its first output's, if it has none.
  std::string_view op_type;
  std::string_view domain;  // "" for the default one.
  std::string_view overload;
  Names inputs;  // "" for one that is left out.
  Names outputs;
  Names captures;  // What its subgraphs take from the scopes around them.
  std::vector<AttributeProto> attributes;
  std::optional<std::string_view> repeated_attribute;
};

struct ValueInfo {
  std::string_view name;
  std::string_view container;  // "sequence", "map" and so on; empty for a plain tensor.
  int64_t data_type = 0;
  std::optional<Shape> shape;
  Names dim_names;
  bool is_sequence_of_tensors = false;  // The type and the shape are then its items'.
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  ByName<StoredTensor> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<std::string_view> inner_values;  // ValueInfoProtos, unread.
  std::string_view name;
  std::string_view description;
};

struct FunctionProto {
  GraphProto body;
  Names attribute_names;  // Those that it declares or refers to, sorted.
  std::vector<AttributeProto> defaults;
  int64_t opset = 0;  // Of the default domain; 0 if it is not imported.
};

struct ModelProto {
  GraphProto graph;
  std::string_view producer;
  std::string_view producer_version;
  std::vector<std::pair<std::string_view, std::string_view>> properties;
  std::string_view description;
  std::string_view domain;
  int64_t version = 0;
  int64_t ir_version = 0;
  int64_t opset = 0;
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>,
           FunctionProto>
      functions;  // By domain, name and overload.

  // The model's own function that `node` calls, or null.
  const FunctionProto* FunctionFor(const NodeProto& node) const;
};

absl::StatusOr<ModelProto> ParseModel(Wire& wire, Budget& budget);

// Errors stick in the wire.
ValueInfo ParseValueInfo(Wire& wire, Budget& budget, std::string_view message);

Names NamesOf(const std::vector<ValueInfo>& values);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_PROTO_H_
