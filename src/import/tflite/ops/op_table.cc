#include "import/tflite/ops/op_table.h"

#include <map>

#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/kit/op_census.h"
#include "ops/custom.h"

namespace infer::tflite {
namespace {

constexpr std::string_view kFlex = "Flex";

using RulesByName = std::map<std::string_view, const OpRule*>;

RulesByName IndexRules(std::initializer_list<std::span<const OpRule>> families) {
  RulesByName rules;
  for (const std::span<const OpRule> family : families) {
    for (const OpRule& rule : family) {
      for (const std::string_view name : WordsOf(rule.names)) rules[name] = &rule;
    }
  }
  return rules;
}

const CustomOp* CallersOp(const FlatFile& file, const fb::Operator& op,
                          const LoadOptions& options) {
  return file.IsCustom(op) ? FindCustomOp(options, "", file.NameOf(op)) : nullptr;
}

Exprs OperandsOf(const OpCall& c, bool raw) {
  Exprs operands;
  int count = c.size();
  while (count > 0 && !c.Has(count - 1)) --count;
  operands.reserve(count);
  for (int i = 0; i < count; ++i) operands.push_back(raw ? c.Raw(i) : c[i]);
  return operands;
}

// It gets its operands as the file types them, as it would in LiteRT.
Exprs CallCustomOp(const OpCall& c, const CustomOp& definition) {
  const absl::StatusOr<Attributes> attributes = ReadCustomOptions(c.Text("custom_options"));
  if (!attributes.ok()) return {c.Fail(attributes.status())};
  return EmitAll(c.builder(),
                 op::Custom{.definition = std::make_shared<const CustomOp>(definition),
                            .attributes = *attributes},
                 OperandsOf(c, true));
}

Exprs CallFlexOp(const OpCall& c) {
  const absl::StatusOr<std::string> node = ReadFlexNode(c.Text("custom_options"));
  const Exprs operands = OperandsOf(c, true);
  if (!node.ok() || !c.builder().ok()) return {c.Fail(node.status())};
  const Environment& environment = c.frame().environment();
  return environment.tensorflow.translate(
      {std::string_view(c.name()).substr(kFlex.size()), {}, *node, environment.ops_met}, operands,
      c.builder());
}

Values ValuesOf(const Exprs& exprs) {
  Values values;
  for (const Expr expr : exprs) values.push_back({expr});
  return values;
}

struct Translation {
  Values operator()(const Mirror& mirror) const {
    return ValuesOf(c.AsTensorFlow(mirror.name.empty() ? c.name() : mirror.name,
                                   OperandsOf(c, mirror.moves), c.TakeOptions()));
  }
  Values operator()(OpRule::One one) const { return {{one(c)}}; }
  Values operator()(OpRule::Many many) const { return ValuesOf(many(c)); }
  Values operator()(OpRule::Any any) const { return any(c); }

  const OpCall& c;
};

}  // namespace

const OpRule* FindRule(const FlatFile& file, const fb::Operator& op) {
  static const RulesByName builtin = IndexRules({ArrayRules(), ControlRules(), LayerRules(),
                                                 MathRules(), RecurrentRules(), StableHloRules()});
  static const RulesByName custom = IndexRules({DetectionRules(), MediaPipeRules(), SignalRules()});
  const RulesByName& rules = file.IsCustom(op) ? custom : builtin;
  const auto found = rules.find(file.NameOf(op));
  return found == rules.end() ? nullptr : found->second;
}

bool IsSupported(const FlatFile& file, const fb::Operator& op, const LoadOptions& options,
                 const TensorFlowOps& tensorflow) {
  const std::string name = file.NameOf(op);
  return FindRule(file, op) != nullptr || CallersOp(file, op, options) != nullptr ||
         (name.starts_with(kFlex) && tensorflow.has(std::string_view(name).substr(kFlex.size())));
}

Values TranslateOp(Frame& frame, const fb::Operator& op) {
  const Environment& environment = frame.environment();
  const CustomOp* callers = CallersOp(environment.file, op, environment.options);
  const OpRule* rule = callers == nullptr ? FindRule(environment.file, op) : nullptr;
  const OpCall c(frame, op, rule != nullptr ? rule->layout : OptionsLayout{0, kRawOptions});
  if (!frame.builder().ok()) return c.Finish({});
  if (rule != nullptr) return c.Finish(std::visit(Translation{c}, rule->how));
  return c.Finish(ValuesOf(callers != nullptr ? CallCustomOp(c, *callers) : CallFlexOp(c)));
}

}  // namespace infer::tflite
