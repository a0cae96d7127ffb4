#ifndef INFER_SRC_IMPORT_TENSORFLOW_GRAPH_DEF_H_
#define INFER_SRC_IMPORT_TENSORFLOW_GRAPH_DEF_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/budget.h"
#include "ops/fact.h"

// A TensorFlow graph, whether it came as protobuf or as JSON.

namespace infer::tf {

// TensorFlow's numbers for its types. Only those that the code names are listed.
using DataType = int64_t;
inline constexpr DataType kDtUnknown = 0;
inline constexpr DataType kDtFloat = 1;
inline constexpr DataType kDtInt32 = 3;
inline constexpr DataType kDtUint8 = 4;
inline constexpr DataType kDtString = 7;
inline constexpr DataType kDtInt64 = 9;
inline constexpr DataType kDtBool = 10;
inline constexpr DataType kDtVariant = 21;

// kUnimplemented, with the type's name, unless it is a plain number or bool.
absl::StatusOr<ElementType> ElementTypeFor(DataType type);
// "f32" or "string".
std::string TypeName(DataType type);
// From "DT_FLOAT".
DataType DataTypeNamed(std::string_view name);

// Absent if even the rank is unknown.
using PartialShape = std::optional<Shape>;
Fact FactOf(ElementType type, const PartialShape& shape);

// A single value is a list of one.
struct Attr {
  std::vector<int64_t> ints;  // Bools and types too.
  std::vector<float> reals;
  std::vector<std::string> texts;  // Functions' names too.
  std::vector<PartialShape> shapes;
  // A tensor is one of these: still encoded in the file's bytes, or ready.
  std::string_view tensor_proto;
  Tensor tensor;
};

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  std::map<std::string, Attr, std::less<>> attrs;

  // Empty if the node has none of that name.
  const Attr& attr(std::string_view key) const;
  int64_t Int(std::string_view key, int64_t usual = 0) const;
  float Real(std::string_view key, float usual = 0) const;
  std::string_view Text(std::string_view key, std::string_view usual = {}) const;
};

struct Function {
  std::vector<std::string> arguments;
  std::vector<NodeDef> nodes;
  std::vector<std::string> results;  // Tensors.
  std::vector<std::string> effects;  // Nodes that run though no result needs them.
};

struct GraphDef {
  Function main;  // It has only nodes.
  std::map<std::string, Function, std::less<>> library;
  int64_t version = 0;
};

struct Signature {
  struct Port {
    std::string key;
    std::string tensor;  // Empty for a sparse or ragged one.
    DataType type = kDtUnknown;
    PartialShape shape;
  };
  std::string name;
  // Sorted by key.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_GRAPH_DEF_H_
