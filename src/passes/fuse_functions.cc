#include <cmath>
#include <numbers>

#include "base/elements.h"
#include "ops/reduction/normalization.h"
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
  const P slope = std::sqrt(2 / pi);
  const P tanh =
      P::Unary(kTanh, (x + cube) * slope | Product(x, slope, Product(x, x, 0.044715) + 1));
  const P minus_x = P::Unary(kNeg, x);
  const P mirrored = minus_x * (1 / sqrt2) | minus_x / sqrt2 | x * (-1 / sqrt2) | x / -sqrt2 |
                     P::Unary(kNeg, x * (1 / sqrt2) | x / sqrt2);
  const P erfc = P::Unary(kErfc, mirrored) | (P(1) - P::Unary(kErf, mirrored));
  const P relu6 = P::Unary(kClamp, x + 3, 0, 6);
  return {
      {Product(x, 0.5, (erf + 1) | erfc), {kGelu}},
      {Product(x, 0.5, tanh + 1), {kGeluTanh}},
      {x * P::Unary(kSigmoid, x), {kSilu, 1}},
      {x * P::Unary(kSigmoid, x * 1.702), {kSilu, 1.702F}},
      {x * P::Unary(kHardSigmoid, x, 1.0F / 6, 0.5F) | (x * relu6) / 6,
       {kHardSwish, 1.0F / 6, 0.5F}},
      {relu6 / 6 | relu6 * (1.0 / 6), {kHardSigmoid, 1.0F / 6, 0.5F}},
  };
}

// The root of `value`'s mean square plus epsilon, variable 1.
P Deviation(const P& value) { return P::Unary(kSqrt, P::RowMean(value * value) + P::Variable(1)); }

P Inverse(const P& value) { return P::Unary(kReciprocal, value) | P(1) / value; }

P Normalized(const P& value) {
  return value / Deviation(value) | value * Inverse(Deviation(value));
}

// Keras writes x * factor + (bias - mean * factor), with the scale inside the factor.
Expr FuseKerasLayerNorm(Rewriter& r, const Node& node) {
  static const P pattern = [] {
    const P x = P::Variable(0);
    const P mean = P::RowMean(x);
    const P factor = Inverse(Deviation(x - mean)) * P::Variable(2);
    const P bias = P::Variable(3);
    return x * factor + ((bias - mean * factor) | (P::Unary(kNeg, mean) * factor + bias));
  }();
  const auto match = pattern.Match(r, node);
  if (!match) return {};
  const Fact x = r.fact((*match)[0]);
  const std::optional<double> epsilon = ScalarFor(r.fact((*match)[1]), x);
  const Tensor scale = ChannelVectorFor(r.fact((*match)[2]), x, x.dim(-1), r.builder().budget());
  const Tensor bias = ChannelVectorFor(r.fact((*match)[3]), x, x.dim(-1), r.builder().budget());
  if (!epsilon || !scale || !bias) return {};
  return r.Emit(op::LayerNorm{-1, static_cast<float>(*epsilon)},
                {(*match)[0], r.builder().Constant(scale), r.builder().Constant(bias)});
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
  return FuseKerasLayerNorm(r, node);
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
    const Tensor vector = ChannelVectorFor(constant, x, x.dim(-1), r.builder().budget());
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
