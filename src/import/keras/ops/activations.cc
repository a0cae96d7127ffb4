// The functions that an option such as "activation" names.

#include <utility>

#include "base/errors.h"
#include "import/keras/evaluator.h"
#include "import/keras/ops/activation_functions.h"
#include "import/keras/ops/layer_call.h"
#include "import/kit/elementwise.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

// Keras 2 has none of these, so there the name is of a function that the user wrote.
constexpr std::string_view kOnlyInKeras3 =
    "celu glu hard_shrink hard_silu hard_swish hard_tanh soft_shrink sparse_plus sparse_sigmoid "
    "sparsemax squareplus tanh_shrink";

// A function of the user's own gives a name that nothing matches.
std::string ActivationName(const LayerCall& call, const Json& value) {
  if (value.is_null()) return "linear";
  const std::string& name = value.is_object() ? value["config"].text() : value.text();
  const std::string& module = value["module"].text();
  const bool foreign = value.is_object() && !IsOneOf(module.substr(0, module.find('.')),  //
                                                     "keras tf_keras");
  const bool custom = foreign || (!call.translation().keras3 && IsOneOf(name, kOnlyInKeras3));
  return Cat(custom ? "custom function " : "", name);
}

}  // namespace

// The names in camel case are TensorFlow.js's, and Keras 2 also takes the name of a layer's class.
std::optional<op::Activation> SimpleActivation(const LayerCall& call, const Json& name) {
  using enum op::UnaryKind;
  const float slope = call.translation().keras3 ? 1.0F / 6 : 0.2F;
  const std::pair<std::string_view, op::Activation> functions[] = {
      {"linear", {}},
      {"relu ReLU", op::Activation::Relu()},
      {"relu6", {kClamp, 0, 6}},
      {"tanh", {kTanh}},
      {"sigmoid", {kSigmoid}},
      {"silu swish", {kSilu, 1}},
      {"softplus", {kSoftplus}},
      {"elu ELU celu", {kElu, 1}},
      {"gelu", {kGelu}},
      {"gelu_new geluNew", {kGeluTanh}},
      {"leaky_relu", {kLeakyRelu, 0.2F}},
      {"LeakyReLU", {kLeakyRelu, 0.3F}},
      {"hard_tanh", {kClamp, -1, 1}},
      {"hard_sigmoid hardSigmoid", {kHardSigmoid, slope, 0.5F}},
      {"sparse_sigmoid", {kHardSigmoid, 0.5F, 0.5F}},
      {"hard_silu hard_swish", {kHardSwish, 1.0F / 6, 0.5F}},
  };
  const std::string text = ActivationName(call, name);
  for (const auto& [names, function] : functions) {
    if (IsOneOf(text, names)) return function;
  }
  return std::nullopt;
}

Expr Activate(const LayerCall& call, const Json& name, Expr x) {
  if (name["config"].is_object()) {
    const absl::StatusOr<Layer> layer = ParseLayer(name, call.builder().budget());
    return layer.ok() ? Apply(call.Inner(*layer, {{x}}))[0].x : call.Refuse(layer.status());
  }
  if (!name.is_null() && !name.is_string() && !name["config"].is_string()) {
    return call.Refuse(WrongKind(Part::kOption, "activation", "a function or a layer"));
  }
  if (const std::optional<op::Activation> simple = SimpleActivation(call, name)) {
    return simple->is_identity() ? x : Emit(call.builder(), op::Unary{*simple}, {x});
  }
  const std::string text = ActivationName(call, name);
  if (IsOneOf(text, "softmax softmax_v2 Softmax")) return Softmax(x, -1);
  if (IsOneOf(text, "log_softmax log_softmax_v2 logSoftmax")) return Softmax(x, -1, true);
  if (text == "glu") return Glu(x, -1);
  if (text == "hard_shrink") return HardShrink(x, 0.5);
  if (text == "soft_shrink") return SoftShrink(x, 0.5);
  if (text == "sparse_plus") return SparsePlus(x);
  if (text == "sparsemax") return Sparsemax(x, -1, !call.translation().Since(3, 16));
  if (text == "squareplus") return SquarePlus(x, 4);
  if (text == "tanh_shrink") return x - Unary(op::UnaryKind::kTanh, x);
  const Elementwise* function = FindElementwise(text);
  if (function != nullptr && function->unary != nullptr) return function->unary(x);
  return call.Refuse(Unsupported("the activation '", text, "' is not supported. ", ExportAdvice()));
}

Expr Finish(const LayerCall& call, Expr x) {
  const Expr bias = call.Weight("bias");
  return Activate(call, call.Option("activation"), bias ? x + bias : x);
}

std::span<const LayerRule> ActivationRules() {
  static constexpr LayerRule kRules[] = {
      {"ReLU",
       [](const LayerCall& c) {
         const Argument cap = c.Keyword("max_value");
         const double slope = c.Number("negative_slope", 0);
         return Rectified(slope == 0 ? c.input().x : c.x(), slope,
                          cap.empty() ? std::nullopt : std::optional(c.Number(cap, 0)),
                          c.Number("threshold", 0));
       },
       LayerRule::kKeepsMask},
  };
  return kRules;
}

}  // namespace infer::keras
