#include "import/tensorflow/graph_proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/errors.h"
#include "base/sizes.h"

// Field numbers are named in a comment where they are used, as the .proto files name them.

namespace infer::tf {
namespace {

constexpr uint32_t kMapKey = 1;
constexpr uint32_t kMapValue = 2;

// The first error sticks, and what is parsed after it is dropped.
class GraphParser {
 public:
  explicit GraphParser(Budget& budget) : budget_(budget) {}

  const absl::Status& status() const { return status_; }

  GraphDef ParseGraph(Message message) {
    GraphDef graph;
    graph.main.nodes = ParseNodes(message, /*node*/ 1);
    // A message that comes in several parts is their sum.
    message.ForEach(/*library*/ 2, [&](Message library) {
      library.ForEach(/*function*/ 1, [&](Message function) {
        if (!Charge(sizeof(Function))) return;
        graph.library.emplace(function.Child(/*signature*/ 1).Text(/*name*/ 1),
                              ParseFunction(function));
      });
    });
    graph.version = message.Child(/*versions*/ 4).Int(/*producer*/ 1);
    return graph;
  }

  std::vector<Signature> ParseSignatures(Message meta_graph) {
    std::vector<Signature> signatures;
    meta_graph.ForEach(/*signature_def*/ 5, [&](Message entry) {
      const std::string_view name = entry.Text(kMapKey);
      if (name.starts_with("__saved_model_") || !Charge(sizeof(Signature))) return;
      signatures.push_back({std::string(name), ParsePorts(entry.Child(kMapValue), /*inputs*/ 1),
                            ParsePorts(entry.Child(kMapValue), /*outputs*/ 2)});
    });
    std::ranges::sort(signatures, {}, &Signature::name);
    return signatures;
  }

 private:
  bool Charge(size_t bytes) {
    if (status_.ok()) status_ = budget_.ChargeBytes(bytes);
    return status_.ok();
  }

  void AddText(std::vector<std::string>& list, std::string_view text) {
    if (Charge(sizeof(std::string) + text.size())) list.emplace_back(text);
  }

  std::vector<Signature::Port> ParsePorts(Message signature, uint32_t field) {
    std::vector<Signature::Port> ports;
    signature.ForEach(field, [&](Message entry) {
      if (!Charge(sizeof(Signature::Port))) return;
      const Message info = entry.Child(kMapValue);
      ports.push_back({std::string(entry.Text(kMapKey)), std::string(info.Text(/*name*/ 1)),
                       info.Int(/*dtype*/ 2),
                       info.Has(3) ? ParseShape(info.Child(/*tensor_shape*/ 3)) : std::nullopt});
    });
    std::ranges::sort(ports, {}, &Signature::Port::key);
    return ports;
  }

  Function ParseFunction(Message message) {
    Function function = {.nodes = ParseNodes(message, /*node_def*/ 3)};
    const Message signature = message.Child(1);
    signature.ForEach(/*input_arg*/ 2,
                      [&](Message argument) { AddText(function.arguments, argument.Text(1)); });
    std::map<std::string_view, std::string_view> returned;
    message.ForEach(/*ret*/ 4,
                    [&](Message entry) { returned[entry.Text(kMapKey)] = entry.Text(kMapValue); });
    signature.ForEach(/*output_arg*/ 3,
                      [&](Message result) { AddText(function.results, returned[result.Text(1)]); });
    message.ForEach(/*control_ret*/ 6,
                    [&](Message entry) { AddText(function.effects, entry.Text(kMapValue)); });
    return function;
  }

  std::vector<NodeDef> ParseNodes(Message parent, uint32_t field) {
    std::vector<NodeDef> nodes;
    parent.ForEach(field, [&](Message message) {
      if (!Charge(sizeof(NodeDef))) return;
      NodeDef& node = nodes.emplace_back();
      node.name = message.Text(1);
      node.op = message.Text(2);
      message.ForEach(/*input*/ 3, [&](Message input) { AddText(node.inputs, input.bytes()); });
      message.ForEach(/*attr*/ 5, [&](Message entry) {
        if (!Charge(sizeof(Attr))) return;
        node.attrs.emplace(entry.Text(kMapKey), ParseAttr(entry.Child(kMapValue)));
      });
    });
    return nodes;
  }

  // A value and a list number their fields alike, but for functions.
  Attr ParseAttr(Message value) {
    const bool is_list = value.Has(1);
    if (is_list) value = value.Child(1);
    Attr attr = {.tensor_proto = value.Text(8)};
    value.ForEach(/*s*/ 2, [&](Message text) { AddText(attr.texts, text.bytes()); });
    value.ForEach(/*func*/ is_list ? 9 : 10, [&](Message f) { AddText(attr.texts, f.Text(1)); });
    for (const uint32_t field : {/*i*/ 3, /*b*/ 5, /*type*/ 6}) {
      value.ForEachNumber(field, 0, [&](int64_t number) {
        if (Charge(sizeof(number))) attr.ints.push_back(number);
      });
    }
    value.ForEachNumber(/*f*/ 4, 4, [&](int64_t bits) {
      attr.reals.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    });
    value.ForEach(/*shape*/ 7, [&](Message shape) {
      if (Charge(sizeof(PartialShape))) attr.shapes.push_back(ParseShape(shape));
    });
    return attr;
  }

  Budget& budget_;
  absl::Status status_;
};

// The field that lists values of this type, and their width on the wire.
std::pair<uint32_t, int> ValueField(ElementType type) {
  switch (type) {
    case ElementType::kF32:
      return {5, 4};
    case ElementType::kF64:
      return {6, 8};
    case ElementType::kI64:
      return {10, 0};
    case ElementType::kBool:
      return {11, 0};
    case ElementType::kF16:
    case ElementType::kBf16:
      return {13, 0};
    case ElementType::kU32:
      return {16, 0};
    case ElementType::kU64:
      return {17, 0};
    default:
      return {7, 0};
  }
}

absl::Status FillTensor(Message message, Tensor& tensor) {
  char* data = static_cast<char*>(tensor.mutable_data());
  if (const std::string_view content = message.Text(/*tensor_content*/ 4); !content.empty()) {
    if (content.size() != tensor.bytes()) {
      return Invalid("a tensor of ", tensor.type(), tensor.shape(), " has ", content.size(),
                     " bytes");
    }
    std::ranges::copy(content, data);
    return absl::OkStatus();
  }
  const size_t size = SizeOf(tensor.type());
  const auto [field, width] = ValueField(tensor.type());
  size_t count = 0;
  int64_t last = 0;
  message.ForEachNumber(field, width, [&](int64_t bits) {
    if (count < tensor.size()) std::memcpy(data + count * size, &bits, size);
    last = bits;
    ++count;
  });
  if (count > tensor.size())
    return Invalid("a tensor of ", tensor.shape(), " has ", count, " values");
  // A short list repeats its last value.
  for (; count < tensor.size(); ++count) std::memcpy(data + count * size, &last, size);
  return absl::OkStatus();
}

}  // namespace

PartialShape ParseShape(Message shape) {
  if (shape.Int(/*unknown_rank*/ 3) != 0) return std::nullopt;
  Shape dims;
  shape.ForEach(/*dim*/ 2, [&](Message dim) { dims.push_back(dim.Int(/*size*/ 1)); });
  return dims;
}

void NormalizeBools(Tensor& tensor) {
  if (tensor.type() != ElementType::kBool) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.mutable_data()), tensor.size())) {
    byte = byte != 0 ? 1 : 0;
  }
}

absl::StatusOr<GraphDef> ParseGraphDef(std::string_view bytes, Budget& budget) {
  GraphDef graph;
  INFER_RETURN_IF_ERROR(Decode("the GraphDef", [&] {
    GraphParser parser(budget);
    graph = parser.ParseGraph(Message(bytes));
    return parser.status();
  }));
  return graph;
}

absl::StatusOr<MetaGraph> ParseSavedModel(std::string_view bytes, Budget& budget) {
  MetaGraph result;
  INFER_RETURN_IF_ERROR(Decode("the SavedModel", [&] {
    Message chosen({});
    int best = -1;
    Message(bytes).ForEach(/*meta_graphs*/ 2, [&](Message candidate) {
      bool serves = false;
      bool plain = true;
      candidate.Child(/*meta_info_def*/ 1).ForEach(/*tags*/ 4, [&](Message tag) {
        serves |= tag.bytes() == "serve";
        plain &= tag.bytes() == "serve";
      });
      const int merit = (serves ? 2 : 0) + (plain ? 1 : 0);
      if (merit > best) chosen = candidate;
      best = std::max(best, merit);
    });
    if (!chosen.Has(/*graph_def*/ 2)) return Invalid("the SavedModel holds no graph");
    GraphParser parser(budget);
    result = {parser.ParseGraph(chosen.Child(2)), parser.ParseSignatures(chosen)};
    return parser.status();
  }));
  return result;
}

absl::StatusOr<Tensor> ParseTensor(std::string_view bytes, Budget& budget) {
  Tensor tensor;
  INFER_RETURN_IF_ERROR(Decode("a tensor", [&]() -> absl::Status {
    const Message message(bytes);
    const PartialShape shape = ParseShape(message.Child(/*tensor_shape*/ 2));
    if (bytes.empty() || !shape) return Invalid("a constant has no value");
    INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(message.Int(/*dtype*/ 1)));
    INFER_ASSIGN_OR_RETURN(tensor, budget.Allocate(type, *shape));
    return FillTensor(message, tensor);
  }));
  NormalizeBools(tensor);
  return tensor;
}

absl::StatusOr<std::vector<std::string_view>> ParseStringTensor(std::string_view bytes) {
  std::vector<std::string_view> strings;
  INFER_RETURN_IF_ERROR(Decode("a tensor of strings", [&] {
    Message(bytes).ForEach(/*string_val*/ 8,
                           [&](Message text) { strings.push_back(text.bytes()); });
    return absl::OkStatus();
  }));
  return strings;
}

}  // namespace infer::tf
