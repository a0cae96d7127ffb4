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
inline constexpr DataType kDtComplex64 = 8;
inline constexpr DataType kDtInt64 = 9;
inline constexpr DataType kDtBool = 10;
inline constexpr DataType kDtResource = 20;
inline constexpr DataType kDtVariant = 21;

// kUnimplemented, with the type's name, unless it is a plain number, bool or string.
absl::StatusOr<ElementType> ElementTypeFor(DataType type);

// The same, but inside a graph a complex64 travels as the u64 with its bits.
inline absl::StatusOr<ElementType> CarrierTypeFor(DataType type) {
  return type == kDtComplex64 ? ElementType::kU64 : ElementTypeFor(type);
}
// "f32" or "string".
std::string TypeName(DataType type);
// From "DT_FLOAT".
DataType DataTypeNamed(std::string_view name);

// Absent if even the rank is unknown.
using PartialShape = std::optional<Shape>;
Fact FactOf(ElementType type, const PartialShape& shape);

enum class AttrKind : uint8_t {
  kEmpty,  // A list of nothing.
  kInt,
  kBool,
  kType,
  kReal,
  kText,
  kFunction,
  kShape,
  kTensor,
  kPlaceholder,  // Stands for the attribute of that name that its function is called with.
  kMalformed,
};

struct Attr;
using Attrs = std::map<std::string, Attr, std::less<>>;

// A single value is held as a list of one.
struct Attr {
  AttrKind kind = AttrKind::kEmpty;
  bool is_list = false;
  std::vector<int64_t> ints;  // Bools and types too.
  std::vector<float> reals;
  std::vector<std::string> texts;  // The names of functions and placeholders too.
  std::vector<Attrs> bindings;     // What each function is called with.
  std::vector<PartialShape> shapes;
  // A tensor is one of these: still encoded in the file's bytes, or ready.
  std::string_view tensor_proto;
  Tensor tensor;

  // For each value that is added. Values of two kinds make it malformed.
  void Note(AttrKind added) {
    kind = kind == AttrKind::kEmpty || kind == added ? added : AttrKind::kMalformed;
  }
};

struct NodeDef {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  Attrs attrs;

  // Empty if the node has none of that name. These check nothing: a translation asks its NodeCall.
  const Attr& attr(std::string_view key) const;
  int64_t Int(std::string_view key, int64_t usual = 0) const;
  std::string_view Text(std::string_view key, std::string_view usual = {}) const;
};

struct Function {
  std::vector<std::string> arguments;
  std::vector<NodeDef> nodes;
  std::vector<std::string> results;  // Tensors.
  std::vector<std::string> result_names;
  std::vector<std::string> effects;  // Nodes that run though no result needs them.
  Attrs parameters;                  // For its placeholders, with their defaults.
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

// The nodes that TensorFlow runs when it loads a SavedModel, in this order. Either may be empty.
struct LoadingOps {
  std::string restore;
  std::string init;
  // The tensors that it feeds with the paths of files, and those files' names within assets/.
  std::map<std::string, std::string> assets;
};

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_GRAPH_DEF_H_
