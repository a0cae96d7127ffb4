#include "import/tensorflow/variables.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/graph_proto.h"

namespace infer::tf {
namespace {

// Nothing if it is computed, as a custom saver may do.
Tensor StringOperand(const FlatGraph& graph, const FlatNode& node, size_t input, Budget budget) {
  if (input >= node.inputs.size())
    return Tensor::Allocate(ElementType::kString, {0}).value_or(Tensor());
  const FlatNode& constant = graph[graph.Origin(node.inputs[input]).node];
  if (constant.op != "Const") return {};
  return ParseTensor(constant.def->attr("value").tensor_proto, budget).value_or(Tensor());
}

std::string StringAt(const Tensor& list, size_t index) {
  const std::span strings = list.values<std::string_view>();
  return index < strings.size() ? std::string(strings[index]) : "";
}

}  // namespace

Variables::Variables(const FlatGraph& graph, const LoadingOps& loading, std::string folder)
    : graph_(graph), loading_(loading), folder_(std::move(folder)) {
  for (const int index : NodesRunBy(loading_.init)) {
    const FlatNode& node = graph_[index];
    if (!node.writes) continue;
    // Any operand of an If or a While may be what it writes.
    const size_t targets = WritesResource(node.op) ? 1 : node.inputs.size();
    for (size_t i = 0; i < std::min(targets, node.inputs.size()); ++i) {
      const FlatNode& variable = graph_[graph_.Origin(node.inputs[i]).node];
      initializers_.emplace(IdentityOf(variable), index);
    }
  }
  // A frozen graph leaves it to its user to run the ops that fill its tables.
  for (int index = 0; loading_.init.empty() && index < graph_.size(); ++index) {
    const FlatNode& node = graph_[index];
    if (node.inputs.empty() || !node.writes) continue;
    const FlatNode& table = graph_[graph_.Origin(node.inputs[0]).node];
    if (table.op.starts_with("HashTable")) initializers_.emplace(IdentityOf(table), index);
  }
}

std::vector<Variables::Identity> Variables::IdentitiesOf(const FlatNode& variable) {
  const std::string_view shared = variable.def->Text("shared_name");
  if (shared.empty()) return {{variable.def, ""}};
  return {{variable.def, ""}, {nullptr, Cat(variable.def->Text("container"), ":", shared)}};
}

std::vector<int> Variables::NodesRunBy(const std::string& target) const {
  const absl::StatusOr<Edge> root = target.empty() ? NotFound("") : graph_.Find(target);
  if (!root.ok()) return {};
  std::vector<bool> seen(graph_.size());
  std::vector<int> nodes;
  const auto add = [&](int node) {
    if (!seen[node]) nodes.push_back(node);
    seen[node] = true;
  };
  add(root->node);
  for (size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const FlatNode& node = graph_[nodes[i]];
    for (const Edge input : node.inputs) add(input.node);
    for (const int control : node.controls) add(control);
  }
  return nodes;
}

// TensorFlow 2 keys a variable by its path among Python objects. Both versions keep the ops that
// would restore it, though, and those pair each key with its variable. A graph may hold other
// savers too, as for a warm start or for moving averages, and only the model's own counts.
void Variables::TraceRestoreOps(const Budget& budget) {
  if (std::exchange(is_traced_, true)) return;
  std::vector<int> nodes = NodesRunBy(loading_.restore);
  if (nodes.empty()) {
    nodes.resize(graph_.size());
    std::iota(nodes.begin(), nodes.end(), 0);
  }
  std::map<int, std::pair<Tensor, Tensor>> operands;
  for (const int index : nodes) {
    const FlatNode& restore = graph_[index];
    if (restore.op != "RestoreV2") continue;
    has_restore_op_ = true;
    const Tensor keys = StringOperand(graph_, restore, 1, budget);
    const Tensor slices = StringOperand(graph_, restore, 2, budget);
    if (keys && slices) operands[index] = {keys, slices};
  }

  const auto source_of = [&](Edge value) -> std::optional<Source> {
    value = graph_.Origin(value);
    // As a Saver with `reshape` writes it. Read checks the shape.
    if (const FlatNode& step = graph_[value.node]; step.op == "Reshape" && !step.inputs.empty()) {
      value = graph_.Origin(step.inputs[0]);
    }
    const auto found = operands.find(value.node);
    if (found == operands.end()) return std::nullopt;
    return Source{StringAt(found->second.first, value.output),
                  StringAt(found->second.second, value.output)};
  };
  for (const int index : nodes) {
    const FlatNode& node = graph_[index];
    if (!node.writes || node.inputs.size() < 2) continue;
    const FlatNode& target = graph_[graph_.Origin(node.inputs[0]).node];
    const std::optional<Source> first = source_of(node.inputs[1]);
    const std::optional<Source> last = source_of(node.inputs.back());
    if (!first || !last) continue;
    if (node.op.starts_with("LookupTableImport"))
      table_sources_[IdentityOf(target)] = {*first, *last};
    if (!IsOneOf(node.op, "Assign AssignVariableOp")) continue;
    for (const Identity& identity : IdentitiesOf(target)) sources_.emplace(identity, *first);
  }
}

absl::StatusOr<Variables::Source> Variables::SourceOf(const FlatNode& variable) const {
  for (const Identity& identity : IdentitiesOf(variable)) {
    const auto [first, end] = sources_.equal_range(identity);
    if (first == end) continue;
    for (auto other = first; other != end; ++other) {
      if (other->second == first->second) continue;
      return Invalid("it is restored both from '", first->second.key, "' and from '",
                     other->second.key, "'");
    }
    return first->second;
  }
  if (has_restore_op_) {
    return Unsupported("the model's restore op does not give the variable a saved value");
  }
  return Source{variable.name};
}

std::vector<int> Variables::InitializersOf(const FlatNode& resource) const {
  std::vector<int> nodes;
  const auto [first, end] = initializers_.equal_range(IdentityOf(resource));
  for (auto entry = first; entry != end; ++entry) nodes.push_back(entry->second);
  return nodes;
}

absl::StatusOr<Tensor> Variables::ReadSaved(const Source& source, Budget& budget) {
  if (!checkpoint_) {
    INFER_ASSIGN_OR_RETURN(checkpoint_, Checkpoint::Open(folder_, budget));
  }
  return checkpoint_->Read(source.key, source.slice, budget);
}

absl::StatusOr<std::vector<Tensor>> Variables::ReadTable(const FlatNode& table, Budget& budget) {
  TraceRestoreOps(budget);
  std::vector<Tensor> parts;
  const auto found = table_sources_.find(IdentityOf(table));
  if (found == table_sources_.end()) return parts;
  for (const Source& source : found->second) {
    INFER_ASSIGN_OR_RETURN(parts.emplace_back(), ReadSaved(source, budget));
  }
  return parts;
}

absl::StatusOr<Tensor> Variables::Read(const FlatNode& variable, Budget& budget) {
  TraceRestoreOps(budget);
  INFER_ASSIGN_OR_RETURN(const Source source, SourceOf(variable));
  INFER_ASSIGN_OR_RETURN(Tensor value, ReadSaved(source, budget));
  INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(variable.def->Int("dtype")));
  const std::vector<PartialShape>& shapes = variable.def->attr("shape").shapes;
  const Fact declared = FactOf(type, shapes.empty() ? std::nullopt : shapes[0]);
  // In old graphs no dimensions stand for any shape.
  const bool fixed = declared.is_static() && declared.rank() > 0;
  if (type != value.type() || (fixed && declared.shape != value.shape())) {
    return Invalid("the graph has ", ToString(declared), " where variables/ has ", value.type(),
                   value.shape(), "; they belong to different models");
  }
  return value;
}

}  // namespace infer::tf
