#include "import/tensorflow/graph_proto.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/reader.h"

// Field numbers are named in a comment where they are used, as the .proto files name them.

namespace infer::tf {
namespace {

// The first error sticks in the wire, and ends the parse.
class GraphParser {
 public:
  GraphParser(Wire& wire, Budget& budget) : wire_(wire), budget_(budget) {}

  // A message that comes in several parts is their sum.
  void AddGraph(std::string_view message, GraphDef& graph) {
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == /*node*/ 1) AddNode(field.Text(), graph.main.nodes);
      if (field.tag() == /*library*/ 2) AddLibrary(field.Text(), graph);
      if (field.tag() != /*versions*/ 4) continue;
      for (Fields version(wire_, field.Text()); version.Next();) {
        if (version.tag() == /*producer*/ 1) graph.version = version.Int();
      }
    }
  }

  // How well a meta graph's tags fit those wanted, or else serving on a CPU. -1 is not at all.
  int MeritOf(std::string_view meta_graph, const std::vector<std::string>& wanted) {
    std::set<std::string_view> tags;
    for (Fields field(wire_, Last(meta_graph, /*meta_info_def*/ 1)); field.Next();) {
      if (field.tag() == /*tags*/ 4 && Charge(sizeof(std::string_view))) tags.insert(field.Text());
    }
    if (!wanted.empty())
      return tags == std::set<std::string_view>(wanted.begin(), wanted.end()) ? 0 : -1;
    const size_t serves = tags.count("serve");
    return (serves > 0 ? 2 : 0) + (tags.size() == serves ? 1 : 0);
  }

  MetaGraph ParseMetaGraph(std::string_view message) {
    MetaGraph meta;
    std::map<std::string_view, std::string_view> collections;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == /*graph_def*/ 2) AddGraph(field.Text(), meta.graph);
      if (field.tag() == /*saver_def*/ 3)
        meta.loading.restore = Last(field.Text(), /*restore_op_name*/ 3);
      if (field.tag() == /*collection_def*/ 4) collections.insert(Entry(field.Text()));
      if (field.tag() == /*signature_def*/ 5) AddSignature(field.Text(), meta);
      if (field.tag() == /*asset_file_def*/ 6) AddAsset(field.Text(), meta.loading);
    }
    for (Fields any(wire_, Last(collections["saved_model_assets"], /*any_list*/ 5)); any.Next();)
      AddAsset(Last(any.Text(), /*value*/ 2), meta.loading);
    for (const std::string_view key : {"saved_model_main_op", "legacy_init_op"}) {
      if (!meta.loading.init.empty()) break;
      meta.loading.init = Last(Last(collections[key], /*node_list*/ 1), /*value*/ 1);
    }
    std::ranges::sort(meta.signatures, {}, &Signature::name);
    if (meta.graph.main.nodes.empty())
      wire_.status.Update(Invalid("the SavedModel holds no graph"));
    return meta;
  }

 private:
  bool Charge(size_t bytes) {
    if (wire_.status.ok()) wire_.status = budget_.ChargeBytes(bytes);
    return wire_.status.ok();
  }

  std::string_view Last(std::string_view message, uint32_t tag) {
    std::string_view text;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == tag) text = field.Text();
    }
    return text;
  }

  // Of a map.
  std::pair<std::string_view, std::string_view> Entry(std::string_view message) {
    Charge(2 * sizeof(std::string_view));
    return {Last(message, 1), Last(message, 2)};
  }

  void AddText(std::vector<std::string>& list, std::string_view text) {
    Charge(sizeof(std::string) + text.size());
    list.emplace_back(text);
  }

  void AddAsset(std::string_view message, LoadingOps& loading) {
    if (Charge(sizeof(std::string) + message.size()))
      loading.assets.emplace(Last(Last(message, /*tensor_info*/ 1), /*name*/ 1),
                             Last(message, /*filename*/ 2));
  }

  void AddSignature(std::string_view entry, MetaGraph& meta) {
    const auto [name, message] = Entry(entry);
    Signature signature = {.name = std::string(name)};
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == /*inputs*/ 1) signature.inputs.push_back(ParsePort(field.Text()));
      if (field.tag() == /*outputs*/ 2) signature.outputs.push_back(ParsePort(field.Text()));
    }
    std::ranges::sort(signature.inputs, {}, &Signature::Port::key);
    std::ranges::sort(signature.outputs, {}, &Signature::Port::key);
    if (name == "__saved_model_init_op" && !signature.outputs.empty()) {
      meta.loading.init = signature.outputs[0].tensor;
    }
    if (!name.starts_with("__saved_model_") && Charge(sizeof(Signature))) {
      meta.signatures.push_back(std::move(signature));
    }
  }

  Signature::Port ParsePort(std::string_view entry) {
    Charge(sizeof(Signature::Port));
    const auto [key, info] = Entry(entry);
    Signature::Port port = {.key = std::string(key)};
    for (Fields field(wire_, info); field.Next();) {
      if (field.tag() == /*name*/ 1) port.tensor = field.Text();
      if (field.tag() == /*dtype*/ 2) port.type = field.Int();
      if (field.tag() == /*tensor_shape*/ 3) port.shape = ParseShape(wire_, field.Text());
    }
    return port;
  }

  void AddLibrary(std::string_view message, GraphDef& graph) {
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() != /*function*/ 1 || !Charge(sizeof(Function))) continue;
      const std::string_view signature = Last(field.Text(), /*signature*/ 1);
      graph.library.emplace(Last(signature, /*name*/ 1), ParseFunction(field.Text(), signature));
    }
  }

  Function ParseFunction(std::string_view message, std::string_view signature) {
    Function function;
    std::map<std::string_view, std::string_view> returned;
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == /*node_def*/ 3) AddNode(field.Text(), function.nodes);
      if (field.tag() == /*ret*/ 4) returned.insert(Entry(field.Text()));
      if (field.tag() == /*control_ret*/ 6) AddText(function.effects, Entry(field.Text()).second);
    }
    for (Fields field(wire_, signature); field.Next();) {
      if (field.tag() < 2 || field.tag() > 4) continue;
      const std::string_view name = Last(field.Text(), 1);
      if (field.tag() == /*input_arg*/ 2) AddText(function.arguments, name);
      if (field.tag() == /*output_arg*/ 3) {
        AddText(function.result_names, name);
        AddText(function.results, returned[name]);
      }
      if (field.tag() == /*attr*/ 4) {
        function.parameters.emplace(name, ParseAttr(Last(field.Text(), /*default_value*/ 3), 0));
      }
    }
    return function;
  }

  void AddNode(std::string_view message, std::vector<NodeDef>& nodes) {
    if (!Charge(sizeof(NodeDef))) return;
    NodeDef& node = nodes.emplace_back();
    for (Fields field(wire_, message); field.Next();) {
      if (field.tag() == /*name*/ 1) node.name = field.Text();
      if (field.tag() == /*op*/ 2) node.op = field.Text();
      if (field.tag() == /*input*/ 3) AddText(node.inputs, field.Text());
      if (field.tag() == /*attr*/ 5) AddAttr(field.Text(), node.attrs, 0);
    }
  }

  void AddAttr(std::string_view entry, Attrs& attrs, int depth) {
    const auto [key, value] = Entry(entry);
    attrs.insert_or_assign(std::string(key), ParseAttr(value, depth));
  }

  Attr ParseAttr(std::string_view message, int depth) {
    Charge(sizeof(Attr));
    wire_.status.Update(budget_.CheckNesting(depth));
    Attr attr;
    for (Fields field(wire_, message); field.Next();) {
      // Of several values the last counts, but the parts of a list add up.
      if (field.tag() != /*list*/ 1 || !attr.is_list) attr = {.is_list = field.tag() == 1};
      if (!attr.is_list) {
        AddValues(field, attr, depth);
        const size_t numbers = attr.ints.size() + attr.reals.size();
        if (attr.kind <= AttrKind::kReal && numbers != 1) attr.kind = AttrKind::kMalformed;
        continue;
      }
      for (Fields item(wire_, field.Text()); item.Next();) AddValues(item, attr, depth);
    }
    return attr;
  }

  // A value and a list number their fields alike, but for functions.
  void AddValues(Fields& field, Attr& attr, int depth) {
    using enum AttrKind;
    constexpr AttrKind kByTag[] = {kMalformed, kMalformed, kText,   kInt,         kReal,    kBool,
                                   kType,      kShape,     kTensor, kPlaceholder, kFunction};
    AttrKind kind = field.tag() < std::size(kByTag) ? kByTag[field.tag()] : kMalformed;
    if (attr.is_list && kind >= kPlaceholder) kind = kind == kPlaceholder ? kFunction : kMalformed;
    attr.Note(kind);
    if (kind == kInt || kind == kBool || kind == kType) {
      field.EachInt([&](int64_t number) {
        if (Charge(sizeof(number))) attr.ints.push_back(number);
      });
    } else if (kind == kReal) {
      for (std::string_view rest = field.UnreadFixed(4); !rest.empty(); rest.remove_prefix(4)) {
        std::memcpy(&attr.reals.emplace_back(), rest.data(), 4);
      }
    } else if (kind == kText || kind == kPlaceholder) {
      AddText(attr.texts, field.Text());
    } else if (kind == kShape && Charge(sizeof(PartialShape))) {
      attr.shapes.push_back(ParseShape(wire_, field.Text()));
    } else if (kind == kTensor) {
      attr.tensor_proto = field.Unread();
    } else if (kind == kFunction && Charge(sizeof(Attrs))) {
      AddText(attr.texts, Last(field.Text(), /*name*/ 1));
      Attrs& bindings = attr.bindings.emplace_back();
      for (Fields part(wire_, field.Text()); part.Next();) {
        if (part.tag() == /*attr*/ 2) AddAttr(part.Text(), bindings, depth + 1);
      }
    }
  }

  Wire& wire_;
  Budget& budget_;
};

// The field that lists values of this type, and their width on the wire, or 0 for varints.
std::pair<uint32_t, size_t> ValueField(ElementType type) {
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

absl::Status FillStrings(Wire& wire, std::string_view message, Tensor& tensor) {
  const std::span strings = tensor.mutable_values<std::string_view>();
  size_t count = 0;
  for (Fields field(wire, message); field.Next();) {
    // An empty tensor of zeros still lists the empty string.
    if (field.tag() <= /*tensor_content*/ 4 || strings.empty()) continue;
    if (field.tag() != /*string_val*/ 8 || count == strings.size())
      return Invalid("a tensor of strings of ", tensor.shape(), " has other values, or too many");
    strings[count++] = field.Text();
  }
  if (count > 0) std::ranges::fill(strings.subspan(count), strings[count - 1]);
  return wire.status;
}

absl::Status FillFromList(Wire& wire, std::string_view message, bool is_complex, Tensor& tensor) {
  char* data = static_cast<char*>(tensor.mutable_data());
  const size_t size = SizeOf(tensor.type());
  const auto [tag, width] =
      is_complex ? std::pair<uint32_t, size_t>(/*scomplex_val*/ 9, 8) : ValueField(tensor.type());
  size_t count = 0;
  int64_t last = 0;
  const auto add = [&](int64_t bits) {
    if (count < tensor.size()) std::memcpy(data + count * size, &bits, size);
    last = bits;
    ++count;
  };
  for (Fields field(wire, message); field.Next();) {
    if (field.tag() <= /*tensor_content*/ 4) continue;
    if (field.tag() != tag) {
      return Invalid("a tensor of ", tensor.type(), " has values in field ", field.tag());
    }
    if (width == 0) field.EachInt(add);
    for (std::string_view rest = width == 0 ? "" : field.UnreadFixed(width); !rest.empty();
         rest.remove_prefix(width)) {
      std::memcpy(&last, rest.data(), width);
      add(last);
    }
  }
  if (count > tensor.size()) {
    return Invalid("a tensor of ", tensor.shape(), " has ", count, " values");
  }
  // A short list repeats its last value.
  while (count < tensor.size()) add(last);
  return wire.status;
}

}  // namespace

PartialShape ParseShape(Wire& wire, std::string_view message) {
  Shape dims;
  bool ranked = true;
  for (Fields field(wire, message); field.Next();) {
    if (field.tag() == /*unknown_rank*/ 3) ranked = field.Int() == 0;
    if (field.tag() != /*dim*/ 2) continue;
    dims.push_back(0);
    for (Fields dim(wire, field.Text()); dim.Next();) {
      if (dim.tag() == /*size*/ 1) dims.back() = dim.Int();
    }
  }
  return ranked ? PartialShape(dims) : std::nullopt;
}

void NormalizeBools(Tensor& tensor) {
  if (tensor.type() != ElementType::kBool) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.mutable_data()), tensor.size())) {
    byte = byte != 0 ? 1 : 0;
  }
}

absl::StatusOr<GraphDef> ParseGraphDef(std::string_view bytes, Budget& budget) {
  Wire wire = Wire::Over(bytes, "the GraphDef");
  GraphDef graph;
  GraphParser(wire, budget).AddGraph(bytes, graph);
  INFER_RETURN_IF_ERROR(wire.status);
  return graph;
}

absl::StatusOr<MetaGraph> ParseSavedModel(std::string_view bytes,
                                          const std::vector<std::string>& tags, Budget& budget) {
  Wire wire = Wire::Over(bytes, "the SavedModel");
  GraphParser parser(wire, budget);
  std::string_view chosen;
  int best = -1;
  for (Fields field(wire, bytes); field.Next();) {
    if (field.tag() != /*meta_graphs*/ 2) continue;
    const int merit = parser.MeritOf(field.Text(), tags);
    if (merit > best) chosen = field.Text();
    best = std::max(best, merit);
  }
  if (best < 0 && !tags.empty() && wire.status.ok())
    return NotFound("the SavedModel has no graph with just the tags ", QuotedList(tags));
  MetaGraph meta = parser.ParseMetaGraph(chosen);
  INFER_RETURN_IF_ERROR(wire.status);
  return meta;
}

absl::StatusOr<Tensor> ParseTensor(std::string_view bytes, Budget& budget) {
  Wire wire = Wire::Over(bytes, "a tensor");
  DataType data_type = kDtUnknown;
  PartialShape shape(std::in_place);
  std::string_view content;
  for (Fields field(wire, bytes); field.Next();) {
    if (field.tag() == /*dtype*/ 1) data_type = field.Int();
    if (field.tag() == /*tensor_shape*/ 2) shape = ParseShape(wire, field.Text());
    if (field.tag() == /*tensor_content*/ 4) content = field.Unread();
  }
  INFER_RETURN_IF_ERROR(wire.status);
  if (bytes.empty() || !shape) return Invalid("a constant has no value");
  INFER_ASSIGN_OR_RETURN(const ElementType type, CarrierTypeFor(data_type));
  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(type, *shape));
  if (IsString(type)) {
    INFER_RETURN_IF_ERROR(content.empty() ? FillStrings(wire, bytes, tensor)
                                          : UnpackStrings(content, 0, tensor));
    return budget.OwnStrings(tensor);
  }
  if (content.empty()) {
    INFER_RETURN_IF_ERROR(FillFromList(wire, bytes, data_type == kDtComplex64, tensor));
  } else if (content.size() == tensor.bytes()) {
    std::ranges::copy(content, static_cast<char*>(tensor.mutable_data()));
  } else {
    return Invalid("a tensor of ", type, *shape, " has ", content.size(), " bytes");
  }
  NormalizeBools(tensor);
  return tensor;
}

absl::Status UnpackStrings(std::string_view bytes, size_t gap, Tensor& tensor) {
  const auto damaged = [&] {
    return Invalid("the lengths of ", tensor.size(), " strings do not fit their bytes");
  };
  std::string_view lengths = bytes;
  for (size_t i = 0; i < tensor.size(); ++i) {
    if (!TakeVarint(bytes)) return damaged();
  }
  if (bytes.size() < gap) return damaged();
  bytes.remove_prefix(gap);
  for (std::string_view& text : tensor.mutable_values<std::string_view>()) {
    const uint64_t length = TakeVarint(lengths).value_or(0);
    if (length > bytes.size()) return damaged();
    text = bytes.substr(0, length);
    bytes.remove_prefix(length);
  }
  return bytes.empty() ? absl::OkStatus() : damaged();
}

}  // namespace infer::tf
