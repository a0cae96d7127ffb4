#include "import/onnx/proto.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/errors.h"

namespace infer::onnx {
namespace {

std::string_view PlainDomain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

// Adds the names that `graph` reads but does not define.
void AddFreeNames(const GraphProto& graph, Names& free) {
  std::unordered_set<std::string_view> known = {""};
  for (const ValueInfo& input : graph.inputs) known.insert(input.name);
  for (const NodeProto& node : graph.nodes) known.insert(node.outputs.begin(), node.outputs.end());
  const auto read = [&](const Names& names) {
    for (const std::string_view name : names) {
      if (!graph.initializers.contains(name) && known.insert(name).second) free.push_back(name);
    }
  };
  for (const NodeProto& node : graph.nodes) {
    read(node.inputs);
    read(node.captures);
  }
  read(NamesOf(graph.outputs));
}

// Whether it has a value, but only of another kind than it declares.
bool IsMislabelled(const AttributeProto& attribute) {
  // In the order of the kinds.
  const bool holds[] = {false,
                        attribute.real != 0,
                        attribute.integer != 0,
                        !attribute.text.empty(),
                        !attribute.tensor.message.empty(),
                        attribute.graph != nullptr,
                        !attribute.reals.empty(),
                        !attribute.integers.empty(),
                        !attribute.texts.empty()};
  return !holds[static_cast<size_t>(attribute.kind)] && std::ranges::count(holds, true) > 0;
}

std::optional<std::string_view> RepeatedName(const std::vector<AttributeProto>& attributes) {
  Names names;
  for (const AttributeProto& attribute : attributes) names.push_back(attribute.name);
  std::ranges::sort(names);
  const auto repeated = std::ranges::adjacent_find(names);
  return repeated != names.end() ? std::optional(*repeated) : std::nullopt;
}

// The numbers are the field tags of onnx.proto.
class Parser {
 public:
  Parser(Wire& wire, Budget& budget) : wire_(wire), budget_(budget) {}

  absl::StatusOr<ModelProto> Model() {
    ModelProto model;
    bool has_graph = false;
    bool has_opsets = false;
    for (Fields field(wire_, wire_.image.bytes()); field.Next();) {
      has_graph |= field.tag() == 7;
      has_opsets |= field.tag() == 8;
      if (field.tag() == 1) model.ir_version = field.Int();
      if (field.tag() == 2) model.producer = field.Text();
      if (field.tag() == 3) model.producer_version = field.Text();
      if (field.tag() == 4) model.domain = field.Text();
      if (field.tag() == 5) model.version = field.Int();
      if (field.tag() == 6) model.description = field.Text();
      if (field.tag() == 14) model.properties.push_back(Property(field.Unread()));
      if (field.tag() == 7) model.graph = Graph(field.Unread(), 0);
      if (field.tag() == 8) Opset(field.Unread(), model.opset);
      if (field.tag() == 25) Function(field.Unread(), model);
    }
    INFER_RETURN_IF_ERROR(wire_.status);
    if (has_graph && has_opsets) return model;
    return Invalid("the ONNX file is cut short or damaged: it has no ",
                   has_graph ? "list of opsets" : "graph");
  }

  std::pair<std::string_view, std::string_view> Property(std::string_view message) {
    std::pair<std::string_view, std::string_view> property;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) property.first = field.Text();
      if (field.tag() == 2) property.second = field.Text();
    }
    return property;
  }

  ValueInfo Value(std::string_view message) {
    ValueInfo value;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) value.name = field.Text();
      if (field.tag() != 2) continue;
      for (Fields type(wire_, field.Unread()); type.Next();) {
        if (type.tag() == 1) TensorType(type.Unread(), value);
        if (type.tag() == 4) SequenceType(type.Unread(), value);
        if (type.tag() == 5) value.container = "a map";
        if (type.tag() == 7) value.container = "an opaque value";
        if (type.tag() == 8) value.container = "a sparse tensor";
        if (type.tag() == 9) value.container = "an optional";
      }
    }
    return value;
  }

 private:
  // Two bytes of the file can stand for hundreds in memory.
  template <typename T>
  void Append(std::vector<T>& list, T item) {
    wire_.status.Update(budget_.ChargeBytes(sizeof(T)));
    list.push_back(std::move(item));
  }

  // Of several imports of the default domain the last counts, as in ONNX Runtime.
  void Opset(std::string_view message, int64_t& opset) {
    std::string_view domain;
    int64_t version = 0;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) domain = field.Text();
      if (field.tag() == 2) version = field.Int();
    }
    if (PlainDomain(domain).empty()) opset = version;
  }

  void SequenceType(std::string_view message, ValueInfo& value) {
    value.container = "a sequence of other values than tensors";
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() != 1) continue;
      for (Fields type(wire_, field.Unread()); type.Next();) {
        if (type.tag() != 1) continue;
        TensorType(type.Unread(), value);
        value.container = "a sequence";
        value.is_sequence_of_tensors = true;
      }
    }
  }

  void TensorType(std::string_view message, ValueInfo& value) {
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) value.data_type = field.Int();
      if (field.tag() != 2) continue;
      value.shape.emplace();
      value.dim_names.clear();
      for (Fields dims(wire_, field.Unread()); dims.Next();) {
        if (dims.tag() == 1) Dimension(dims.Unread(), *value.shape, value.dim_names);
      }
    }
  }

  void Dimension(std::string_view message, Shape& shape, Names& names) {
    shape.push_back(kUnknownDim);
    Append(names, {});
    wire_.status.Update(budget_.CheckRank(shape.rank()));
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) shape.back() = std::max(field.Int(), kUnknownDim);
      if (field.tag() == 2) names.back() = field.Text();
    }
  }

  void Reals(std::string_view bytes, std::vector<float>& reals) {
    wire_.status.Update(budget_.ChargeBytes(bytes.size()));
    if (!wire_.status.ok()) return;
    const size_t before = reals.size();
    reals.resize(before + bytes.size() / sizeof(float));
    wire_.status.Update(wire_.image.CopyTo(bytes, reals.data() + before));
  }

  AttributeProto Attribute(std::string_view message, int depth) {
    constexpr int64_t kSparseTensor = 11;
    using enum AttributeProto::Kind;
    AttributeProto result;
    for (Fields field(wire_, message); field.Next();) {
      const uint32_t tag = field.tag();
      if (tag == 1) result.name = field.Text();
      if (tag == 2) result.real = field.Float();
      if (tag == 3) result.integer = field.Int();
      if (tag == 4) result.text = field.Text();
      if (tag == 5 || tag == 22) result.tensor = {field.Unread(), tag == 22};
      if (tag == 6) result.graph = std::make_shared<GraphProto>(Graph(field.Unread(), depth + 1));
      if (tag == 7) Reals(field.UnreadFixed(sizeof(float)), result.reals);
      if (tag == 8) field.EachInt([&](int64_t value) { Append(result.integers, value); });
      if (tag == 9) Append(result.texts, field.Text());
      if (tag == 21) result.reference = field.Text();
      if (tag != 20) continue;
      const int64_t kind = field.Int();
      if (kind == kSparseTensor) result.kind = kTensor;
      if (kind > 0 && kind <= static_cast<int64_t>(kStrings)) {
        result.kind = static_cast<AttributeProto::Kind>(kind);
      }
    }
    if (IsMislabelled(result) || (result.kind == kGraph && result.graph == nullptr))
      result.kind = kOther;
    if (!result.reference.empty()) Append(references_, result.reference);
    return result;
  }

  NodeProto Node(std::string_view message, int depth) {
    NodeProto node;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == 1) Append(node.inputs, field.Text());
      if (field.tag() == 2) Append(node.outputs, field.Text());
      if (field.tag() == 3) node.name = field.Text();
      if (field.tag() == 4) node.op_type = field.Text();
      if (field.tag() == 5) Append(node.attributes, Attribute(field.Unread(), depth));
      if (field.tag() == 7) node.domain = PlainDomain(field.Text());
      if (field.tag() == 8) node.overload = field.Text();
    }
    for (const std::string_view output : node.outputs) {
      if (node.name.empty()) node.name = output;
    }
    node.repeated_attribute = RepeatedName(node.attributes);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph != nullptr) AddFreeNames(*attribute.graph, node.captures);
    }
    wire_.status.Update(budget_.ChargeBytes(node.captures.size() * sizeof(std::string_view)));
    return node;
  }

  void Initializer(const StoredTensor& stored, GraphProto& graph) {
    std::string_view named = stored.message;
    for (Fields field(wire_, stored.message); stored.sparse && field.Next();) {
      if (field.tag() == 1) named = field.Unread();
    }
    for (Fields field(wire_, named); field.Next();) {
      if (field.tag() != 8) continue;
      wire_.status.Update(budget_.ChargeBytes(sizeof(std::string_view) + sizeof stored));
      graph.initializers[field.Text()] = stored;
      return;
    }
  }

  GraphProto Graph(std::string_view message, int depth) {
    GraphProto graph;
    wire_.status.Update(budget_.CheckNesting(depth));
    wire_.status.Update(budget_.ChargeBytes(sizeof graph));
    for (Fields field(wire_, message); field.Next();) {
      const uint32_t tag = field.tag();
      if (tag == 1) Append(graph.nodes, Node(field.Unread(), depth));
      if (tag == 5 || tag == 15) Initializer({field.Unread(), tag == 15}, graph);
      if (tag == 2) graph.name = field.Text();
      if (tag == 10) graph.description = field.Text();
      if (tag == 11) Append(graph.inputs, Value(field.Unread()));
      if (tag == 12) Append(graph.outputs, Value(field.Unread()));
      if (tag == 13) Append(graph.inner_values, field.Unread());
    }
    return graph;
  }

  void Function(std::string_view message, ModelProto& model) {
    FunctionProto function;
    std::string_view domain;
    std::string_view name;
    std::string_view overload;
    wire_.status.Update(budget_.ChargeBytes(sizeof function));
    references_.clear();
    for (Fields field(wire_, message); field.Next();) {
      const uint32_t tag = field.tag();
      if (tag == 1) name = field.Text();
      if (tag == 4) Append(function.body.inputs, {.name = field.Text()});
      if (tag == 5) Append(function.body.outputs, {.name = field.Text()});
      if (tag == 6) Append(references_, field.Text());
      if (tag == 7) Append(function.body.nodes, Node(field.Unread(), 0));
      if (tag == 9) Opset(field.Unread(), function.opset);
      if (tag == 10) domain = PlainDomain(field.Text());
      if (tag == 11) Append(function.defaults, Attribute(field.Unread(), 0));
      if (tag == 13) overload = field.Text();
    }
    function.attribute_names = references_;
    for (const AttributeProto& usual : function.defaults)
      function.attribute_names.push_back(usual.name);
    std::ranges::sort(function.attribute_names);
    model.functions[{domain, name, overload}] = std::move(function);
  }

  Wire& wire_;
  Budget& budget_;
  Names references_;  // To the attributes of the function that is being parsed.
};

}  // namespace

const FunctionProto* ModelProto::FunctionFor(const NodeProto& node) const {
  const auto found = functions.find({node.domain, node.op_type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

absl::StatusOr<ModelProto> ParseModel(Wire& wire, Budget& budget) {
  return Parser(wire, budget).Model();
}

ValueInfo ParseValueInfo(Wire& wire, Budget& budget, std::string_view message) {
  return Parser(wire, budget).Value(message);
}

Names NamesOf(const std::vector<ValueInfo>& values) {
  Names names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) names.push_back(value.name);
  return names;
}

}  // namespace infer::onnx
