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
    for (const auto& family :
         {ArrayRules(),       BesselRules(),   ColourRules(),    ControlRules(), ConvolutionRules(),
          ImageRules(),       IndexRules(),    ListRules(),      MathRules(),    MatrixRules(),
          NetworkRules(),     QuantizeRules(), ReductionRules(), SearchRules(),  AudioRules(),
          ComplexRules(),     DecodingRules(), DetectionRules(), ExampleRules(), GradientRules(),
          RaggedRules(),      RandomRules(),   ResourceRules(),  SparseRules(),  StringRules(),
          TensorArrayRules(), CrossRules()}) {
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
        const Elementwise& function = *FindElementwise(call.op());
        return function.unary != nullptr ? function.unary(call[0])
                                         : function.binary(call[0], call[1]);
      }};
  return FindElementwise(op) != nullptr ? &kElementwise : FindOptimizerRule(op);
}

const OpRule* FindIn(std::span<const OpRule> rules, std::string_view op) {
  const auto found =
      std::ranges::find_if(rules, [&](const OpRule& rule) { return IsOneOf(op, rule.names); });
  return found != rules.end() ? &*found : nullptr;
}

// Null unless the node has complex numbers, and its op can do with them. Most of those only move
// them.
const OpRule* FindComplexRule(const FlatNode& node) {
  const auto has_complex = [](const auto& entry) {
    return entry.second.kind == AttrKind::kType &&
           std::ranges::count(entry.second.ints, kDtComplex64) > 0;
  };
  if (std::ranges::none_of(node.def->attrs, has_complex)) return nullptr;
  if (const OpRule* rule = FindIn(ComplexRules(), node.op)) return rule;
  if (const OpRule* rule = FindIn(ComplexArithmeticRules(), node.op)) return rule;
  constexpr std::string_view kMovers =
      "BroadcastTo Case Concat ConcatV2 Const EnsureShape Enter ExpandDims Fill GatherNd GatherV2 "
      "Identity If MirrorPad NextIteration Pack Pad PadV2 Rank Reshape ReverseV2 Roll Select "
      "SelectV2 Shape ShapeN Size Slice Split SplitV Squeeze StatelessCase StatelessIf "
      "StatelessWhile StopGradient StridedSlice Tile Transpose Unpack While ZerosLike";
  return IsOneOf(node.op, kMovers) ? FindRule(node.op) : nullptr;
}

// Types that libinfer lacks enter a graph through these ops.
bool HasForeignType(const FlatNode& node) {
  if (node.op == "Const" && node.def->Int("dtype") == kDtComplex64) return false;
  return IsOneOf(node.op,
                 "Const Placeholder PlaceholderV2 PlaceholderWithDefault Variable VariableV2 "
                 "VarHandleOp") &&
         !ElementTypeFor(node.def->Int("dtype", kDtFloat)).ok();
}

// A list of one arrives as the value.
template <typename T>
AttributeValue ValueOrList(const std::vector<T>& list) {
  return list.size() == 1 ? AttributeValue(list[0]) : AttributeValue(list);
}

// Every attribute is handed on, and is the op's own to read.
Exprs CallCustomOp(const NodeCall& call, const CustomOp& definition) {
  Builder& b = call.builder();
  op::Custom custom = {.definition = std::make_shared<const CustomOp>(definition)};
  for (const auto& [name, attr] : call.node().def->attrs) {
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

bool IsSupported(const FlatNode& node, const LoadOptions& options) {
  if (FindCustomOp(options, "", node.op) != nullptr) return true;
  // The translator follows these itself, and a faulty node has a message of its own.
  if (IsOneOf(node.op, "Switch RefSwitch Merge RefMerge Exit RefExit") || !node.fault.ok())
    return true;
  return FindRule(node.op) != nullptr && !HasForeignType(node);
}

std::string CensusName(const FlatNode& node) {
  if (!HasForeignType(node)) return std::string(node.op);
  return Cat(node.op, "<", TypeName(node.def->Int("dtype")), ">");
}

Exprs TranslateOp(const NodeCall& call) {
  const std::string_view op = call.op();
  if (const CustomOp* custom = FindCustomOp(call.translator().environment().options, "", op)) {
    return CallCustomOp(call, *custom);
  }
  const OpRule* complex = FindComplexRule(call.node());
  const OpRule* rule = complex != nullptr ? complex : FindRule(op);
  if (rule == nullptr) return {Refuse(call.builder(), Invalid("it has ", call.size(), " inputs"))};
  Exprs results = rule->one != nullptr ? Exprs{rule->one(call)} : rule->many(call);
  call.Finish(results, complex != nullptr);
  return results;
}

}  // namespace infer::tf
