#include "import/tensorflow/flat_graph.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "import/kit/reader.h"

namespace infer::tf {
namespace {

struct TensorName {
  std::string_view node;
  std::string_view output_list;  // Only inside a function.
  int index = 0;
};

// "node", "node:1" or "node:output_list:1".
TensorName SplitTensorName(std::string_view text) {
  const size_t first = text.find(':');
  const size_t last = text.rfind(':');
  TensorName name = {.node = text};
  if (first == std::string_view::npos) return name;
  uint16_t index = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + last + 1, end, index);
  if (stop != end || error != std::errc()) return name;
  return {text.substr(0, first), first < last ? text.substr(first + 1, last - first - 1) : "",
          index};
}

// Where a named output starts, for the ops with several that libinfer runs.
int FirstOutputOf(std::string_view op, std::string_view list) {
  if (list.empty()) return 0;
  if (op.starts_with("FusedBatchNorm")) {
    return list == "y" ? 0 : list == "batch_mean" ? 1 : list == "batch_variance" ? 2 : 3;
  }
  if (op.starts_with("TopK")) return list == "indices" ? 1 : 0;
  if (list == "valid_outputs") return op == "NonMaxSuppressionV5" ? 2 : 1;
  return list == "output_true" || list == "value_index" || list == "selected_scores" ? 1 : 0;
}

Edge OutputOf(const FlatNode& node, int index, int output) {
  return output < node.parts ? Edge{index + 1 + output, 0} : Edge{index, output};
}

// The types that no attribute gives.
constexpr std::pair<std::string_view, DataType> kFixedTypes[] = {
    {"AsString", kDtString},
    {"DecodeAndCropJpeg", kDtUint8},
    {"DecodeBase64", kDtString},
    {"DecodeBmp", kDtUint8},
    {"DecodeGif", kDtUint8},
    {"DecodeJpeg", kDtUint8},
    {"EncodeJpeg", kDtString},
    {"EncodePng", kDtString},
    {"Equal", kDtBool},
    {"Greater", kDtBool},
    {"GreaterEqual", kDtBool},
    {"Less", kDtBool},
    {"LessEqual", kDtBool},
    {"LogicalAnd", kDtBool},
    {"LogicalNot", kDtBool},
    {"LogicalOr", kDtBool},
    {"NotEqual", kDtBool},
    {"ReadFile", kDtString},
    {"ReduceJoin", kDtString},
    {"ResizeBicubic", kDtFloat},
    {"ResizeBilinear", kDtFloat},
    {"StringJoin", kDtString},
    {"StringLower", kDtString},
    {"Where", kDtInt64},
    {"CropAndResize", kDtFloat},
    {"ResizeArea", kDtFloat},
    {"Rank", kDtInt32},
    {"All", kDtBool},
    {"Any", kDtBool},
    {"Mfcc", kDtFloat},
    {"AudioSpectrogram", kDtFloat},
    {"StringToHashBucketFast", kDtInt64},
};

// The defaults of type attributes, which a file may leave out.
constexpr std::pair<std::string_view, DataType> kUsualTypes[] = {
    {"ArgMax", kDtInt64}, {"ArgMin", kDtInt64}, {"DecodeImage", kDtUint8}, {"DecodePng", kDtUint8},
    {"Shape", kDtInt32},  {"ShapeN", kDtInt32}, {"Size", kDtInt32},
};

DataType TypeListedFor(std::span<const std::pair<std::string_view, DataType>> list,
                       std::string_view op) {
  const auto found = std::ranges::find_if(list, [&](const auto& row) { return row.first == op; });
  return found == list.end() ? kDtUnknown : found->second;
}

}  // namespace

class Inliner {
 public:
  struct Instance {
    std::vector<Edge> results;
    std::vector<int> effects;
  };

  Inliner(const GraphDef& graph, std::vector<FlatNode>& nodes, Budget& budget)
      : graph_(graph), nodes_(nodes), budget_(budget) {}

  absl::StatusOr<Instance> Inline(const Function& function, const std::string& prefix,
                                  const std::vector<Edge>& arguments, int depth) {
    INFER_RETURN_IF_ERROR(budget_.CheckNesting(depth));
    Names names;
    for (size_t i = 0; i < arguments.size(); ++i)
      names.arguments[function.arguments[i]] = arguments[i];
    std::vector<int> own;
    for (const NodeDef& def : function.nodes) {
      own.push_back(static_cast<int>(nodes_.size()));
      if (!names.nodes.emplace(def.name, own.back()).second) {
        return Invalid("two nodes are named '", prefix, def.name, "'");
      }
      INFER_RETURN_IF_ERROR(Add(def, prefix, &function != &graph_.main));
    }
    for (const int index : own) INFER_RETURN_IF_ERROR(Connect(index, names, depth));
    Instance instance;
    for (const std::string& result : function.results) {
      const std::optional<Edge> edge = Resolve(result, names);
      if (!edge) return Invalid("a function returns '", result, "', which it does not have");
      instance.results.push_back(*edge);
    }
    for (const std::string& effect : function.effects) {
      if (names.nodes.contains(effect)) instance.effects.push_back(names.nodes[effect]);
    }
    return instance;
  }

 private:
  struct Names {
    std::map<std::string_view, Edge> arguments;
    std::map<std::string_view, int> nodes;
  };

  const Function* Callee(const NodeDef& def) const {
    const bool partitioned = def.op == "PartitionedCall" || def.op == "StatefulPartitionedCall";
    const auto found = graph_.library.find(partitioned ? def.Text("f") : def.op);
    return found == graph_.library.end() ? nullptr : &found->second;
  }

  absl::Status Add(const NodeDef& def, const std::string& prefix, bool in_function) {
    const Function* callee = Callee(def);
    const bool has_parts = callee != nullptr || def.op == "IdentityN";
    int64_t parts = callee != nullptr ? std::ssize(callee->results) : 0;
    if (def.op == "IdentityN") {
      parts = std::ranges::count_if(def.inputs, [](auto& name) { return !name.starts_with('^'); });
    }
    FlatNode node = {.def = &def,
                     .op = has_parts ? "NoOp" : std::string_view(def.op),
                     .name = prefix + def.name,
                     .in_function = in_function,
                     .parts = static_cast<int>(parts)};
    INFER_RETURN_IF_ERROR(budget_.ChargeNodes(1 + parts));
    INFER_RETURN_IF_ERROR(budget_.ChargeBytes((1 + parts) * (sizeof(node) + 2 * node.name.size()) +
                                              def.inputs.size() * sizeof(Edge)));
    nodes_.push_back(node);
    node.op = "Identity";
    node.parts = 0;
    node.controls = {static_cast<int>(nodes_.size() - 1)};
    for (node.part = 0; node.part < parts; ++node.part) nodes_.push_back(node);
    return absl::OkStatus();
  }

  std::optional<Edge> Resolve(std::string_view text, const Names& names) const {
    if (const auto found = names.arguments.find(text); found != names.arguments.end()) {
      return found->second;
    }
    const TensorName name = SplitTensorName(text);
    const auto found = names.nodes.find(name.node);
    if (found == names.nodes.end()) return std::nullopt;
    const FlatNode& node = nodes_[found->second];
    return OutputOf(node, found->second, FirstOutputOf(node.op, name.output_list) + name.index);
  }

  absl::Status Connect(int index, const Names& names, int depth) {
    const NodeDef& def = *nodes_[index].def;
    std::vector<Edge> inputs;
    absl::Status fault;
    for (const std::string_view text : def.inputs) {
      if (text.starts_with('^')) {
        const auto found = names.nodes.find(text.substr(1));
        if (found != names.nodes.end()) nodes_[index].controls.push_back(found->second);
      } else if (const std::optional<Edge> edge = Resolve(text, names)) {
        inputs.push_back(*edge);
      } else {
        fault = Invalid("its input '", text, "' is not in the graph");
      }
    }
    const Function* callee = Callee(def);
    if (fault.ok() && callee != nullptr && inputs.size() != callee->arguments.size()) {
      fault = Invalid("it passes ", inputs.size(), " arguments to a function of ",
                      callee->arguments.size());
    }
    if (callee == nullptr && def.op.ends_with("PartitionedCall")) {
      fault = Invalid("its function '", def.Text("f"), "' is not in the file");
    }
    if (fault.ok() && callee != nullptr) {
      INFER_ASSIGN_OR_RETURN(Instance call,
                             Inline(*callee, nodes_[index].name + "/", inputs, depth + 1));
      inputs = std::move(call.results);
      std::ranges::copy(call.effects, std::back_inserter(nodes_[index].controls));
    }
    FlatNode& node = nodes_[index];
    node.fault = fault;
    for (int part = 0; part < node.parts; ++part) {
      nodes_[index + 1 + part].fault = fault;
      if (fault.ok()) nodes_[index + 1 + part].inputs = {inputs[part]};
    }
    if (node.parts == 0) node.inputs = std::move(inputs);
    return absl::OkStatus();
  }

  const GraphDef& graph_;
  std::vector<FlatNode>& nodes_;
  Budget& budget_;
};

absl::StatusOr<FlatGraph> FlatGraph::Of(const GraphDef& graph, const Function& function,
                                        Budget& budget) {
  static const NodeDef argument;
  FlatGraph flat;
  flat.version_ = graph.version;
  flat.argument_count_ = static_cast<int>(function.arguments.size());
  INFER_RETURN_IF_ERROR(budget.ChargeNodes(flat.argument_count_));
  std::vector<Edge> arguments;
  for (const std::string& name : function.arguments) {
    arguments.push_back({flat.size(), 0});
    flat.nodes_.push_back({.def = &argument, .op = "Placeholder", .name = name});
  }
  INFER_ASSIGN_OR_RETURN(Inliner::Instance instance,
                         Inliner(graph, flat.nodes_, budget).Inline(function, "", arguments, 0));
  flat.results_ = std::move(instance.results);
  flat.effects_ = std::move(instance.effects);
  for (int i = 0; i < flat.size(); ++i) flat.by_name_.emplace(flat[i].name, i);
  return flat;
}

absl::StatusOr<FlatGraph> FlatGraph::OfFunction(const GraphDef& graph, std::string_view name,
                                                Budget& budget) {
  const auto found = graph.library.find(name);
  if (found == graph.library.end()) return Invalid("the function '", name, "' is not in the file");
  return Of(graph, found->second, budget);
}

absl::StatusOr<Edge> FlatGraph::Find(std::string_view text) const {
  const TensorName name = SplitTensorName(text);
  if (const auto found = by_name_.find(name.node); found != by_name_.end()) {
    return OutputOf(nodes_[found->second], found->second, name.index);
  }
  const std::string ending = Cat("/", name.node);
  std::vector<std::string> matches;
  for (const auto& [full, index] : by_name_) {
    if (nodes_[index].in_function && full.ends_with(ending)) matches.push_back(full);
  }
  if (matches.empty()) return NotFound("the graph has no tensor '", text, "'");
  if (matches.size() > 1) return Invalid("'", text, "' may be any of ", QuotedList(matches));
  const int index = by_name_.find(matches[0])->second;
  return OutputOf(nodes_[index], index, name.index);
}

std::string FlatGraph::NameOf(Edge edge) const {
  const FlatNode& node = nodes_[edge.node];
  const int output = std::max(node.part, edge.output);
  return output == 0 ? node.name : Cat(node.name, ":", output);
}

Edge FlatGraph::Origin(Edge edge) const {
  // Real chains are short, and a damaged file's may be a ring.
  constexpr int kLongestChain = 256;
  for (int i = 0; i < kLongestChain; ++i) {
    const FlatNode& node = nodes_[edge.node];
    if (node.op != "Identity" || node.inputs.empty()) break;
    edge = node.inputs[0];
  }
  return edge;
}

DataType FlatGraph::TypeOf(Edge edge) const {
  const FlatNode& node = nodes_[edge.node];
  if (const DataType fixed = TypeListedFor(kFixedTypes, node.op)) return fixed;
  if (node.op.starts_with("TopK") && edge.output == 1) return node.def->Int("index_type", kDtInt32);
  int64_t output = std::max(node.part, edge.output);
  if (node.op.starts_with("Parse") && node.op.find("Example") != std::string_view::npos) {
    // Indices, values and shapes of the sparse features come before the dense ones.
    output -= 3 * std::ssize(node.def->attr("sparse_types").ints);
    const auto& dense = node.def->attr("Tdense").ints;
    return output >= 0 && output < std::ssize(dense) ? dense[output] : kDtUnknown;
  }
  const DataType usual = TypeListedFor(kUsualTypes, node.op);
  for (const std::string_view key :
       {"dtype", "DstT", "out_type", "output_type", "Tout", "component_types", "output_types",
        "element_dtype", "Tparams", "T", "Tidx"}) {
    const std::vector<int64_t>& types = node.def->attr(key).ints;
    if (key == "T" && usual != kDtUnknown) break;
    if (!types.empty()) return types[output < std::ssize(types) ? output : 0];
  }
  return usual;
}

PartialShape FlatGraph::DeclaredShape(Edge edge) const {
  const FlatNode& node = nodes_[edge.node];
  if (const auto& shape = node.def->attr("shape").shapes;
      node.op.starts_with("Placeholder") && !shape.empty() && shape[0]) {
    // Until this version, no dimensions meant an unknown rank.
    constexpr int64_t kScalarPlaceholders = 22;
    if (!shape[0]->empty() || version_ >= kScalarPlaceholders) return shape[0];
  }
  const auto& shapes = node.def->attr("_output_shapes").shapes;
  const int output = std::max(node.part, edge.output);
  return output < std::ssize(shapes) ? shapes[output] : std::nullopt;
}

std::vector<int> FlatGraph::Ancestors(const std::vector<Edge>& outputs,
                                      const std::set<Edge>& cut) const {
  std::vector<bool> seen(nodes_.size());
  std::vector<int> found;
  for (std::vector<Edge> pending = outputs; !pending.empty();) {
    const Edge edge = pending.back();
    pending.pop_back();
    if (seen[edge.node] || cut.contains(edge)) continue;
    seen[edge.node] = true;
    found.push_back(edge.node);
    std::ranges::copy(nodes_[edge.node].inputs, std::back_inserter(pending));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace infer::tf
