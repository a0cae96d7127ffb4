#include "import/tensorflow/flat_graph.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "import/kit/name_list.h"
#include "import/kit/reader.h"
#include "import/tensorflow/inert.h"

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

// Inside a function outputs go by name. These are the ops with several names that libinfer runs. A
// list of outputs has, after a star, the attribute that counts it.
constexpr std::pair<std::string_view, std::string_view> kOutputNames[] = {
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"DecodeWav", "audio sample_rate"},
    {"FusedBatchNormGrad FusedBatchNormGradV2",
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNormGradV3",
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"ListDiff", "out idx"},

    {"ParseExample",
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values"},
    {"ParseExampleV2 ParseSingleExample",
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits"},
    {"ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample",
     "context_sparse_indices*context_sparse_types context_sparse_values*context_sparse_types "
     "context_sparse_shapes*context_sparse_types context_dense_values*Tcontext_dense "
     "context_ragged_values*context_ragged_value_types "
     "context_ragged_row_splits*context_ragged_value_types "
     "feature_list_sparse_indices*feature_list_sparse_types "
     "feature_list_sparse_values*feature_list_sparse_types "
     "feature_list_sparse_shapes*feature_list_sparse_types "
     "feature_list_dense_values*feature_list_dense_types "
     "feature_list_dense_lengths*feature_list_dense_types "
     "feature_list_ragged_values*feature_list_ragged_value_types "
     "feature_list_ragged_outer_splits*feature_list_ragged_value_types "
     "feature_list_ragged_inner_splits"},
    {"RaggedCross", "output_values output_row_splits"},
    {"RaggedGather", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToSparse", "sparse_indices sparse_values sparse_dense_shape"},
    {"SparseAdd", "sum_indices sum_values sum_shape"},
    {"SparseConcat SparseCross SparseCrossV2 SparseReduceMaxSparse SparseReduceSumSparse "
     "SparseReorder SparseSlice SparseSparseMaximum SparseSparseMinimum",
     "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReshape", "output_indices output_shape"},
    {"SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2 SparseSegmentSumGradV2",
     "output sorted_unique_indices"},
    {"SparseSplit", "output_indices*num_split output_values*num_split output_shape"},
    {"StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", "key counter alg"},
    {"StringNGrams", "ngrams ngrams_splits"},
    {"StringSplit StringSplitV2", "indices values shape"},
    {"TensorArrayConcatV3", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"UnicodeDecode UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge RefMerge", "output value_index"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"Switch RefSwitch", "output_false output_true"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"TopK TopKV2", "values indices"},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", "y idx count"},
};

template <typename Names>
std::optional<int> PlaceAmong(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
}

std::optional<int> FirstOutputNamed(const NodeDef& def, std::string_view names,
                                    std::string_view name) {
  int64_t first = 0;
  for (const std::string_view word : WordsOf(names)) {
    const size_t star = word.find('*');
    if (word.substr(0, star) == name) return static_cast<int>(first);
    const Attr& count = def.attr(word.substr(star + 1));
    first += star == std::string_view::npos ? 1
             : count.is_list || count.ints.empty()
                 ? std::ssize(count.ints)
                 : std::clamp<int64_t>(count.ints[0], 0, UINT16_MAX);
  }
  return std::nullopt;
}

bool HasPlaceholder(const Attrs& attrs) {
  return std::ranges::any_of(attrs, [](const auto& entry) {
    return entry.second.kind == AttrKind::kPlaceholder ||
           std::ranges::any_of(entry.second.bindings, HasPlaceholder);
  });
}

size_t BytesIn(const Attr& attr) {
  size_t bytes = sizeof(attr) + sizeof(int64_t) * (attr.ints.size() + attr.reals.size());
  for (const std::string& text : attr.texts) bytes += sizeof(std::string) + text.size();
  for (const PartialShape& shape : attr.shapes) {
    bytes += sizeof(shape) + (shape ? sizeof(int64_t) * shape->size() : 0);
  }
  for (const Attrs& binding : attr.bindings) {
    for (const auto& [name, inner] : binding) bytes += name.size() + BytesIn(inner);
  }
  return bytes;
}

// A placeholder for which the call has no value stays, and refuses its node.
absl::Status FillPlaceholders(Attrs& attrs, const Attrs& given, const Attrs& defaults,
                              Budget& budget) {
  for (auto& [name, attr] : attrs) {
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(name.size() + BytesIn(attr)));
    for (Attrs& binding : attr.bindings) {
      INFER_RETURN_IF_ERROR(FillPlaceholders(binding, given, defaults, budget));
    }
    if (attr.kind != AttrKind::kPlaceholder) continue;
    const Attrs& source = given.contains(attr.texts[0]) ? given : defaults;
    const auto found = source.find(attr.texts[0]);
    if (found == source.end() || !found->second.bindings.empty()) continue;
    if (found->second.kind == AttrKind::kEmpty && !found->second.is_list) continue;
    INFER_RETURN_IF_ERROR(budget.ChargeBytes(BytesIn(found->second)));
    attr = found->second;
  }
  return absl::OkStatus();
}

bool IsPartitionedCall(const NodeDef& def) {
  return def.op == "PartitionedCall" || def.op == "StatefulPartitionedCall";
}

// A call's results are those of its function's own nodes, which carry their types.
absl::Status CheckCall(const NodeDef& def, const Function* callee) {
  ReadRecord record = RecordOf(def);
  if (IsPartitionedCall(def) || callee == nullptr) {
    const AttrKind function = def.attr("f").kind;
    if (callee != nullptr && function != AttrKind::kFunction) {
      return WrongKind(Part::kAttribute, "f", "a function");
    }
    for (const std::string_view name : WordsOf(callee != nullptr ? "f Tin Tout" : "T")) {
      record.Read(Part::kAttribute, name);
    }
  } else {
    for (const auto& [name, usual] : callee->parameters) record.Read(Part::kAttribute, name);
  }
  return record.Check();
}

Edge OutputOf(const FlatNode& node, int index, int output) {
  return output < node.parts ? Edge{index + 1 + output, 0} : Edge{index, output};
}

}  // namespace

class Inliner {
 public:
  struct Instance {
    std::vector<Edge> results;
    std::vector<int> effects;
  };

  Inliner(const GraphDef& graph, FlatGraph& flat, Budget& budget)
      : graph_(graph), nodes_(flat.nodes_), bound_(flat.bound_), budget_(budget) {}

  absl::StatusOr<Instance> Inline(const Function& function, const Attrs& bindings,
                                  const std::string& prefix, const std::vector<Edge>& arguments,
                                  int depth, int gate = -1) {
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
      INFER_ASSIGN_OR_RETURN(const NodeDef* bound, Bound(def, bindings, function.parameters));
      INFER_RETURN_IF_ERROR(Add(*bound, prefix, &function != &graph_.main));
      if (gate >= 0) nodes_[own.back()].controls.push_back(gate);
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
    const auto found = graph_.library.find(IsPartitionedCall(def) ? def.Text("f") : def.op);
    return found == graph_.library.end() ? nullptr : &found->second;
  }

  absl::StatusOr<const NodeDef*> Bound(const NodeDef& def, const Attrs& given,
                                       const Attrs& defaults) {
    if (!HasPlaceholder(def.attrs)) return &def;
    const auto copy = std::make_shared<NodeDef>(def);
    for (const std::string& input : def.inputs) {
      INFER_RETURN_IF_ERROR(budget_.ChargeBytes(sizeof(std::string) + input.size()));
    }
    INFER_RETURN_IF_ERROR(FillPlaceholders(copy->attrs, given, defaults, budget_));
    return bound_.emplace_back(copy).get();
  }

  bool Writes(const NodeDef& def, int depth) {
    if (WritesResource(def.op) || FunctionWrites(def.op, depth)) return true;
    return std::ranges::any_of(def.attrs, [&](const auto& entry) {
      return entry.second.kind == AttrKind::kFunction &&
             std::ranges::any_of(entry.second.texts, [&](const std::string& name) {
               return FunctionWrites(name, depth);
             });
    });
  }

  bool FunctionWrites(std::string_view name, int depth) {
    const auto found = graph_.library.find(name);
    if (found == graph_.library.end()) return false;
    if (!budget_.CheckNesting(depth).ok()) return true;
    const auto [known, is_new] = writes_.try_emplace(&found->second, false);
    if (is_new) {
      known->second = std::ranges::any_of(
          found->second.nodes, [&](const NodeDef& def) { return Writes(def, depth + 1); });
    }
    return known->second;
  }

  // Where the output of that name starts.
  std::optional<int> FirstOutputOf(const NodeDef& def, std::string_view name) const {
    if (name.empty() || IsPartitionedCall(def)) return 0;
    if (const Function* callee = Callee(def)) return PlaceAmong(callee->result_names, name);
    for (const auto& [ops, names] : kOutputNames) {
      if (IsOneOf(def.op, ops)) return FirstOutputNamed(def, names, name);
    }
    return 0;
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
                     .writes = !has_parts && Writes(def, 0),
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
    const std::optional<int> first = FirstOutputOf(*node.def, name.output_list);
    if (!first) return std::nullopt;
    return OutputOf(node, found->second, *first + name.index);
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
    if (callee != nullptr || def.op == "IdentityN") fault.Update(CheckCall(def, callee));
    if (callee == nullptr && IsPartitionedCall(def)) {
      fault = Invalid("its function '", def.Text("f"), "' is not in the file");
    }
    if (fault.ok() && callee != nullptr) {
      const Attrs& bindings = IsPartitionedCall(def) ? def.attr("f").bindings[0] : def.attrs;
      // Every node of the function waits for what the call waits for.
      static const NodeDef nothing;
      const int gate = nodes_[index].controls.empty() ? -1 : static_cast<int>(nodes_.size());
      if (gate >= 0) {
        nodes_.push_back({.def = &nothing,
                          .op = "NoOp",
                          .controls = nodes_[index].controls,
                          .in_function = true});
      }
      INFER_ASSIGN_OR_RETURN(Instance call, Inline(*callee, bindings, nodes_[index].name + "/",
                                                   inputs, depth + 1, gate));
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
  std::vector<std::shared_ptr<const NodeDef>>& bound_;
  Budget& budget_;
  std::map<const Function*, bool> writes_;
};

bool WritesResource(std::string_view op) {
  for (const std::string_view start : {"InitializeTable", "LookupTableImport", "LookupTableInsert",
                                       "LookupTableRemove", "Rng", "Stateful"}) {
    if (op.starts_with(start)) return op != "StatefulPartitionedCall";
  }
  if (op.starts_with("Resource")) {
    return op.find("Scatter") != std::string_view::npos ||
           op.find("Apply") != std::string_view::npos || op == "ResourceStridedSliceAssign" ||
           op == "ResourceCountUpTo";
  }
  if (op.starts_with("Scatter")) return op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  return op.starts_with("Assign") || op.starts_with("Apply") || op.starts_with("SparseApply") ||
         op == "StridedSliceAssign" || op == "CountUpTo";
}

absl::StatusOr<FlatGraph> FlatGraph::Of(const GraphDef& graph, const Function& function,
                                        Budget& budget, const Attrs& bindings) {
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
                         Inliner(graph, flat, budget).Inline(function, bindings, "", arguments, 0));
  flat.results_ = std::move(instance.results);
  flat.effects_ = std::move(instance.effects);
  for (int i = 0; i < flat.size(); ++i) flat.by_name_.emplace(flat[i].name, i);
  flat.by_name_.erase("");
  flat.MarkFollowersOfWrites();
  return flat;
}

void FlatGraph::MarkFollowersOfWrites() {
  if (std::ranges::none_of(nodes_, [](const FlatNode& node) { return node.Is("Merge"); })) return;
  std::vector<std::vector<int>> followers(nodes_.size());
  std::vector<int> pending;
  for (int i = 0; i < size(); ++i) {
    for (const Edge input : nodes_[i].inputs) followers[input.node].push_back(i);
    for (const int control : nodes_[i].controls) followers[control].push_back(i);
    if (nodes_[i].writes) pending.push_back(i);
  }
  while (!pending.empty()) {
    const int node = pending.back();
    pending.pop_back();
    for (const int follower : followers[node]) {
      if (!std::exchange(nodes_[follower].follows_write, true)) pending.push_back(follower);
    }
  }
}

absl::StatusOr<FlatGraph> FlatGraph::OfFunction(const GraphDef& graph, const Attr& functions,
                                                size_t index, Budget& budget) {
  if (functions.kind != AttrKind::kFunction || index >= functions.texts.size()) {
    return Invalid("it names no function");
  }
  const std::string& name = functions.texts[index];
  const auto found = graph.library.find(name);
  if (found == graph.library.end()) return Invalid("the function '", name, "' is not in the file");
  return Of(graph, found->second, budget, functions.bindings[index]);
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
