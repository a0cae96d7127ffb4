#include "base/errors.h"
#include "import/keras/evaluator.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// A function of the user's own gives a name that nothing matches.
std::string ActivationName(const Json& value) {
  if (value.is_null()) return "linear";
  if (!value.is_object()) return value.text();
  const std::string& module = value["module"].text();
  const bool own = module.starts_with("keras") || module.starts_with("tf_keras");
  return Cat(own ? "" : "custom function ", value["config"].text());
}

}  // namespace

std::optional<op::Activation> SimpleActivation(const LayerCall& call, const Json& name) {
  using enum op::UnaryKind;
  const float slope = call.translation().keras3 ? 1.0F / 6 : 0.2F;
  const std::pair<std::string_view, op::Activation> functions[] = {
      {"linear", {}},
      {"relu", op::Activation::Relu()},
      {"tanh", {kTanh}},
      {"sigmoid", {kSigmoid}},
      {"softplus", {kSoftplus}},
      {"elu", {kElu, 1}},
      {"gelu", {kGelu}},
      {"gelunew", {kGeluTanh}},
      {"leakyrelu", {kLeakyRelu, 0.2F}},
      {"hardtanh", {kClamp, -1, 1}},
      {"hardsigmoid", {kHardSigmoid, slope, 0.5F}},
      {"hardsilu hardswish", {kHardSwish, 1.0F / 6, 0.5F}},
  };
  const std::string folded = FoldedName(ActivationName(name));
  for (const auto& [names, function] : functions) {
    if (IsOneOf(folded, names)) return function;
  }
  return std::nullopt;
}

Expr Activate(const LayerCall& call, const Json& name, Expr x) {
  if (name["config"].is_object()) {
    const absl::StatusOr<Layer> layer = ParseLayer(name, call.builder().budget());
    return layer.ok() ? Apply(call.Inner(*layer, {{x}}))[0].x : call.Refuse(layer.status());
  }
  if (const std::optional<op::Activation> simple = SimpleActivation(call, name)) {
    return simple->is_identity() ? x : Emit(call.builder(), op::Unary{*simple}, {x});
  }
  const std::string text = ActivationName(name);
  if (text == "softmax" || text == "log_softmax") return Softmax(x, -1, text != "softmax");
  if (text == "celu") return Unary(op::UnaryKind::kElu, x, 1);
  const Elementwise* function = FindElementwise(text);
  if (function != nullptr && function->unary != nullptr) return function->unary(x);
  return call.Refuse(Unsupported("the activation '", text, "' is not supported; write a ",
                                 "SavedModel with model.export() and load that"));
}

Expr Finish(const LayerCall& call, Expr x) {
  const Expr bias = call.Weight("bias");
  return Activate(call, call.Option("activation"), bias ? x + bias : x);
}

}  // namespace infer::keras
