#include <cmath>
#include <numbers>

#include "base/elements.h"
#include "ops/normalization.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

using enum op::UnaryKind;
using P = Pattern;

struct Spelling {
  Pattern pattern;
  op::Activation function;
};

// Every way to bracket a product of three.
P Product(const P& a, const P& b, const P& c) { return (a * b) * c | (a * c) * b | a * (b * c); }

std::vector<Spelling> Spellings() {
  using std::numbers::pi, std::numbers::sqrt2;
  const P x = P::Variable(0);
  const P erf = P::Unary(kErf, x / sqrt2 | x * (1 / sqrt2));
  const P cube = (x * x) * x * 0.044715 | ((x * 0.044715) * x) * x;
  const P tanh = P::Unary(kTanh, (x + cube) * std::sqrt(2 / pi));
  const P relu6 = P::Unary(kClamp, x + 3, 0, 6);
  return {
      {Product(x, 0.5, erf + 1), {kGelu}},
      {Product(x, 0.5, tanh + 1), {kGeluTanh}},
      {x * P::Unary(kSigmoid, x), {kSilu, 1}},
      {x * P::Unary(kSigmoid, x * 1.702), {kSilu, 1.702F}},
      {x * P::Unary(kHardSigmoid, x, 1.0F / 6, 0.5F) | (x * relu6) / 6,
       {kHardSwish, 1.0F / 6, 0.5F}},
      {relu6 / 6 | relu6 * (1.0 / 6), {kHardSigmoid, 1.0F / 6, 0.5F}},
  };
}

// Divides `value` by the root of its mean square plus epsilon, variable 1.
P Normalized(const P& value) {
  const P root = P::Unary(kSqrt, P::RowMean(value * value) + P::Variable(1));
  return value / root | value * (P::Unary(kReciprocal, root) | P(1) / root);
}

Expr FuseLayerNorm(Rewriter& r, const Node& node) {
  static const P x = P::Variable(0);
  static const P patterns[] = {Normalized(x - P::RowMean(x)), Normalized(x)};
  for (const P& pattern : patterns) {
    const auto match = pattern.Match(r, node);
    if (!match) continue;
    const std::optional<double> epsilon = ScalarFor(r.fact((*match)[1]), r.fact((*match)[0]));
    if (!epsilon) return {};
    return r.Emit(op::LayerNorm{-1, static_cast<float>(*epsilon), &pattern == patterns},
                  {(*match)[0]});
  }
  return {};
}

// The scale and bias that follow a LayerNorm along the last axis.
Expr FuseAffine(Rewriter& r, const Node& node, op::BinaryKind kind) {
  if (kind != op::BinaryKind::kMul && kind != op::BinaryKind::kAdd) return {};
  const size_t slot = kind == op::BinaryKind::kMul ? 1 : 2;
  for (int side = 0; side < 2; ++side) {
    auto norm = r.SoleProducer<op::LayerNorm>(node.inputs[side]);
    if (!norm || norm->op.axis != -1 || norm->inputs.size() > slot) continue;
    const Fact& constant = r.fact(node.inputs[1 - side]);
    const Fact& x = r.fact(node.inputs[side]);
    const Tensor vector = ChannelVectorFor(constant, x, x.dim(-1));
    if (!vector) continue;
    norm->inputs.resize(slot, kNoValue);
    norm->inputs.push_back(r.builder().Constant(vector));
    r.Absorb(norm->sources);
    return r.Emit(norm->op, norm->inputs);
  }
  return {};
}

}  // namespace

Expr FuseFunctions(Rewriter& r, const Node& node, const Fact& result) {
  const auto* binary = node.op.As<op::Binary>();
  if (binary == nullptr || result.type != ElementType::kF32) return {};
  static const std::vector<Spelling> spellings = Spellings();
  for (const Spelling& spelling : spellings) {
    if (const auto match = spelling.pattern.Match(r, node)) {
      return r.Emit(op::Unary{spelling.function}, {(*match)[0]});
    }
  }
  const Expr norm = FuseLayerNorm(r, node);
  return norm ? norm : FuseAffine(r, node, binary->kind);
}

}  // namespace infer
