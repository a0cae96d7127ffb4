#include "import/tensorflow/variables.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "import/kit/name_list.h"
#include "import/tensorflow/graph_proto.h"

namespace infer::tf {
namespace {

using StringList = std::vector<std::string_view>;

// Nothing if it is computed, as a custom saver may do.
std::optional<StringList> StringOperand(const FlatGraph& graph, const FlatNode& node,
                                        size_t input) {
  if (input >= node.inputs.size()) return StringList();
  const FlatNode& constant = graph[graph.Origin(node.inputs[input]).node];
  const absl::StatusOr<StringList> strings =
      ParseStringTensor(constant.def->attr("value").tensor_proto);
  return constant.op == "Const" && strings.ok() ? std::optional(*strings) : std::nullopt;
}

// A short list repeats its last string.
std::string StringAt(const StringList& list, size_t index) {
  return list.empty() ? "" : std::string(list[std::min(index, list.size() - 1)]);
}

}  // namespace

Variables::Variables(const FlatGraph& graph, const LoadingOps& loading, std::string folder)
    : graph_(graph), loading_(loading), folder_(std::move(folder)) {
  for (const int index : NodesRunBy(loading_.init)) {
    const FlatNode& node = graph_[index];
    if (!node.writes) continue;
    // Any operand of an If or a While may be what it writes.
    const size_t targets = WritesVariable(node.op) ? 1 : node.inputs.size();
    for (size_t i = 0; i < std::min(targets, node.inputs.size()); ++i) {
      const FlatNode& variable = graph_[graph_.Origin(node.inputs[i]).node];
      initializers_.emplace(IdentitiesOf(variable).back(), &node);
    }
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
void Variables::TraceRestoreOps() {
  std::vector<int> nodes = NodesRunBy(loading_.restore);
  if (nodes.empty()) {
    nodes.resize(graph_.size());
    std::iota(nodes.begin(), nodes.end(), 0);
  }
  std::map<int, std::pair<StringList, StringList>> operands;
  for (const int index : nodes) {
    const FlatNode& restore = graph_[index];
    if (restore.op != "RestoreV2") continue;
    has_restore_op_ = true;
    std::optional<StringList> keys = StringOperand(graph_, restore, 1);
    std::optional<StringList> slices = StringOperand(graph_, restore, 2);
    if (keys && slices) operands[index] = {*std::move(keys), *std::move(slices)};
  }
  for (const int index : nodes) {
    const FlatNode& assign = graph_[index];
    if (!IsOneOf(assign.op, "Assign AssignVariableOp") || assign.inputs.size() != 2) continue;
    Edge value = graph_.Origin(assign.inputs[1]);
    // As a Saver with `reshape` writes it. Read checks the shape.
    if (const FlatNode& step = graph_[value.node]; step.op == "Reshape" && !step.inputs.empty()) {
      value = graph_.Origin(step.inputs[0]);
    }
    const auto found = operands.find(value.node);
    if (found == operands.end()) continue;
    const Source source = {StringAt(found->second.first, value.output),
                           StringAt(found->second.second, value.output)};
    for (const Identity& identity : IdentitiesOf(graph_[graph_.Origin(assign.inputs[0]).node])) {
      sources_.emplace(identity, source);
    }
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

absl::StatusOr<const FlatNode*> Variables::InitializerOf(const FlatNode& variable) const {
  const auto [first, end] = initializers_.equal_range(IdentitiesOf(variable).back());
  if (first == end) return nullptr;
  if (std::next(first) == end) return first->second;
  return Unsupported("the model's init op changes the variable more than once");
}

absl::StatusOr<Tensor> Variables::Read(const FlatNode& variable, Budget& budget) {
  if (!checkpoint_) {
    TraceRestoreOps();
    INFER_ASSIGN_OR_RETURN(checkpoint_, Checkpoint::Open(folder_, budget));
  }
  INFER_ASSIGN_OR_RETURN(const Source source, SourceOf(variable));
  INFER_ASSIGN_OR_RETURN(Tensor value, checkpoint_->Read(source.key, source.slice, budget));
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
