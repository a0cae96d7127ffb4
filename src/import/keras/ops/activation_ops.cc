// Activations that are called as functions, with their arguments.

#include "import/keras/ops/activation_functions.h"
#include "import/keras/ops/op_call.h"
#include "import/kit/elementwise.h"

namespace infer::keras {
namespace {

// The op's class is the function's name in camel case.
Expr PlainActivationOp(const OpCall& c) {
  return FindElementwise(c.name())->unary(c.name().starts_with("Relu") ? c.x() : c.real_x());
}

Expr ReluOp(const OpCall& c) {
  const double slope = c.Number("negative_slope", 0);
  const std::optional<double> cap =
      c.Has("max_value") ? std::optional(c.Number("max_value", 0)) : std::nullopt;
  return Rectified(slope == 0 ? c.x() : c.real_x(), slope, cap, c.Number("threshold", 0));
}

template <bool kLog>
Expr SoftmaxOp(const OpCall& c) {
  const Expr x = c.real_x();
  if (!c.keras3() || c.Find("axis").json->is_number())
    return Softmax(x, c.Integer("axis dim", -1), kLog);
  const Ints axes = ListedAxes(c, x);
  const Expr shifted = Widen(x) - Reduce(op::ReduceKind::kMax, Widen(x), axes, true);
  const Expr powers = Unary(op::UnaryKind::kExp, shifted);
  const Expr sum = Reduce(op::ReduceKind::kSum, powers, axes, true);
  return Cast(kLog ? shifted - Unary(op::UnaryKind::kLog, sum) : powers / sum, x.type());
}

Expr ThresholdOp(const OpCall& c) {
  const Expr x = c.x();
  return Where(Less(c.Number("threshold", 0), x), x, c.Number("default_value", 0));
}

Expr WithAlpha(op::UnaryKind kind, Expr x, double alpha, float beta = 0) {
  return Unary(kind, x, static_cast<float>(alpha), beta);
}

constexpr OpRule kActivationOps[] = {
    {"LogSigmoid Mish Relu Relu6 Selu Sigmoid Silu Softplus Softsign", PlainActivationOp},
    {"Celu", [](const OpCall& c) { return Celu(c.real_x(), c.Number("alpha", 1)); }},
    {"Elu elu",
     [](const OpCall& c) {
       return WithAlpha(op::UnaryKind::kElu, c.real_x(), c.Number("alpha", 1));
     }},
    {"Gelu gelu",
     [](const OpCall& c) {
       const bool approximate = c.Flag("approximate", c.keras3());
       return Unary(approximate ? op::UnaryKind::kGeluTanh : op::UnaryKind::kGelu, c.real_x());
     }},
    {"Glu", [](const OpCall& c) { return Glu(c.real_x(), c.Integer("axis", -1)); }},
    {"HardShrink",
     [](const OpCall& c) {
       return HardShrink(c.layer().translation().Since(3, 16) ? c.real_x() : c.x(),
                         c.Number("threshold", 0.5));
     }},
    {"HardSigmoid",
     [](const OpCall& c) {
       return WithAlpha(op::UnaryKind::kHardSigmoid, c.real_x(), 1.0 / 6, 0.5F);
     }},
    {"HardSilu",
     [](const OpCall& c) {
       return WithAlpha(op::UnaryKind::kHardSwish, c.real_x(), 1.0 / 6, 0.5F);
     }},
    {"HardTanh", [](const OpCall& c) { return Unary(op::UnaryKind::kClamp, c.x(), -1, 1); }},
    {"LeakyRelu leaky_relu",
     [](const OpCall& c) {
       return WithAlpha(op::UnaryKind::kLeakyRelu, c.real_x(),
                        c.Number("negative_slope alpha", 0.2));
     }},
    {"LogSoftmax log_softmax", SoftmaxOp<true>},
    {"ReLU", ReluOp},
    {"SoftShrink",
     [](const OpCall& c) {
       return SoftShrink(c.layer().translation().Since(3, 16) ? c.real_x() : c.x(),
                         c.Number("threshold", 0.5));
     }},
    {"Softmax softmax", SoftmaxOp<false>},
    {"SparsePlus", [](const OpCall& c) { return SparsePlus(c.real_x()); }},
    {"SparseSigmoid",
     [](const OpCall& c) { return WithAlpha(op::UnaryKind::kHardSigmoid, c.real_x(), 0.5, 0.5F); }},
    {"Sparsemax",
     [](const OpCall& c) {
       return Sparsemax(c.real_x(), c.Integer("axis", -1), !c.layer().translation().Since(3, 16));
     }},
    {"Squareplus", [](const OpCall& c) { return SquarePlus(c.real_x(), c.Number("b", 4)); }},
    {"TanhShrink",
     [](const OpCall& c) { return c.real_x() - Unary(op::UnaryKind::kTanh, c.real_x()); }},
    {"Threshold", ThresholdOp},
    {"crelu",
     [](const OpCall& c) {
       return Relu(Concat({c.x(), Unary(op::UnaryKind::kNeg, c.x())}, c.Integer("axis", -1)));
     }},
    {"silu swish",
     [](const OpCall& c) { return WithAlpha(op::UnaryKind::kSilu, c.x(), c.Number("beta", 1)); }},
};

}  // namespace

std::span<const OpRule> ActivationOps() { return kActivationOps; }

}  // namespace infer::keras
