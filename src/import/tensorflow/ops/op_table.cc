#include "import/tensorflow/ops/op_table.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/kit/op_census.h"
#include "import/tensorflow/graph_proto.h"
#include "ops/custom.h"

namespace infer::tf {
namespace {

const OpRule* FindRule(std::string_view op) {
  static const auto rules = [] {
    std::map<std::string_view, const OpRule*> all;
    for (const auto& family : {MathRules(), ArrayRules(), NetworkRules(), ControlRules()}) {
      for (const OpRule& rule : family) {
        for (const std::string_view name : WordsOf(rule.names)) all[name] = &rule;
      }
    }
    return all;
  }();
  const auto found = rules.find(op);
  if (found != rules.end()) return found->second;
  static constexpr OpRule kElementwise = {
      "", [](const NodeCall& call) {
        const Elementwise& function = *FindElementwise(call.node().op);
        return function.unary != nullptr ? function.unary(call[0])
                                         : function.binary(call[0], call[1]);
      }};
  return FindElementwise(op) != nullptr ? &kElementwise : nullptr;
}

// Strings and the like enter a graph through these ops.
bool HasForeignType(const FlatNode& node) {
  return IsOneOf(node.op,
                 "Const Placeholder PlaceholderWithDefault Variable VariableV2 VarHandleOp") &&
         !ElementTypeFor(node.def->Int("dtype", kDtFloat)).ok();
}

// A file does not tell a list of one from a single value, so it arrives as the value.
template <typename T>
AttributeValue ValueOrList(const std::vector<T>& list) {
  return list.size() == 1 ? AttributeValue(list[0]) : AttributeValue(list);
}

Exprs CallCustomOp(const NodeCall& call, const CustomOp& definition) {
  Builder& b = call.builder();
  op::Custom custom = {.definition = std::make_shared<const CustomOp>(definition)};
  for (const auto& [name, attr] : call->attrs) {
    if (!attr.ints.empty()) custom.attributes[name] = ValueOrList(attr.ints);
    if (!attr.reals.empty()) custom.attributes[name] = ValueOrList(attr.reals);
    if (!attr.texts.empty()) custom.attributes[name] = ValueOrList(attr.texts);
    if (attr.tensor_proto.empty()) continue;
    const absl::StatusOr<Tensor> tensor = ParseTensor(attr.tensor_proto, b.budget());
    b.Fail(tensor.status());
    if (tensor.ok()) custom.attributes[name] = *tensor;
  }
  Exprs results = EmitAll(b, custom, call.size() > 0 ? call.Inputs(0, call.size()) : Exprs());
  if (results.size() > 1 && call.node().in_function) {
    b.Fail(Unsupported("a custom op inside a function may have only one result"));
  }
  return results;
}

}  // namespace

Expr NodeCall::operator[](int input) const {
  if (input >= 0 && input < size()) return translator_->ValueOf(node_->inputs[input]);
  return Refuse(builder(), Invalid("it has only ", size(), " inputs"));
}

Exprs NodeCall::Inputs(int begin, int end) const {
  Exprs values = {(*this)[begin]};
  for (int i = begin + 1; i < end; ++i) values.push_back((*this)[i]);
  return values;
}

int64_t NodeCall::ConstantInt(int input, std::string_view what) const {
  const Ints values = ConstantInts((*this)[input], what);
  if (values.size() == 1) return values[0];
  builder().Fail(Invalid(what, " must be one value, not ", values.size()));
  return 0;
}

std::optional<NodeCall> NodeCall::Producer(int input) const {
  for (const FlatNode* reader = node_; input < std::ssize(reader->inputs); input = 0) {
    const Edge edge = reader->inputs[input];
    if (translator_->IsFed(edge)) break;
    reader = &translator_->graph()[edge.node];
    if (reader->op != "Identity") return NodeCall(*translator_, edge.node);
  }
  return std::nullopt;
}

ElementType NodeCall::Type(std::string_view attr, DataType usual) const {
  const absl::StatusOr<ElementType> type = ElementTypeFor(node_->def->Int(attr, usual));
  builder().Fail(type.status());
  return type.value_or(ElementType::kF32);
}

bool IsSupported(const FlatNode& node, const LoadOptions& options) {
  if (FindCustomOp(options, "", node.op) != nullptr) return true;
  // The translator follows the first four itself, and a faulty node has a message of its own.
  if (IsOneOf(node.op, "Switch RefSwitch Merge RefMerge") || !node.fault.ok()) return true;
  return FindRule(node.op) != nullptr && !HasForeignType(node);
}

bool WritesVariable(const FlatNode& node) {
  return node.op.starts_with("Assign") || node.op.starts_with("ResourceScatter") ||
         node.op.starts_with("ResourceApply") || node.op.starts_with("Apply") ||
         IsOneOf(node.op,
                 "ScatterUpdate ScatterAdd ScatterSub ScatterNdUpdate StridedSliceAssign "
                 "ResourceStridedSliceAssign");
}

std::string CensusName(const FlatNode& node) {
  if (!HasForeignType(node)) return std::string(node.op);
  return Cat(node.op, "<", TypeName(node.def->Int("dtype")), ">");
}

Exprs TranslateOp(const NodeCall& call) {
  const std::string_view op = call.node().op;
  if (const CustomOp* custom = FindCustomOp(call.translator().environment().options, "", op)) {
    return CallCustomOp(call, *custom);
  }
  const OpRule* rule = FindRule(op);
  if (rule == nullptr) return {Refuse(call.builder(), Invalid("it has ", call.size(), " inputs"))};
  return rule->one != nullptr ? Exprs{rule->one(call)} : rule->many(call);
}

}  // namespace infer::tf
