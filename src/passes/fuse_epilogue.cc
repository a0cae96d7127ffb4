#include "passes/linear_node.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

Expr FuseAddend(Rewriter& r, ValueId product, ValueId addend, bool subtract) {
  std::optional<LinearNode> linear = LinearNode::Find(r, product);
  if (!linear) return {};
  const Fact result = r.fact(product);
  const Fact other = r.fact(addend);
  const int64_t channels = r.fact(linear->weights).dim(linear->channel_axis);

  const bool free_bias = linear->bias == kNoValue;
  if (const Tensor vector = ChannelVectorFor(other, result, channels, r.builder().budget());
      vector && (free_bias || r.fact(linear->bias).value)) {
    Expr bias = r.expr(r.builder().Constant(vector));
    if (subtract) bias = Unary(op::UnaryKind::kNeg, bias);
    linear->bias = (free_bias ? bias : r.expr(linear->bias) + bias).id();
    return linear->Emit(r);
  }
  if (subtract || !result.is_sized()) return {};
  if (linear->residual == kNoValue && SameShape(other, result)) {
    linear->residual = addend;
    return linear->Emit(r);
  }
  if (free_bias && other.is_static() && channels > 0 && other.rank() <= result.rank() &&
      other.count() == channels && other.dim(-1) == channels) {
    linear->bias = (other.rank() == 1 ? r.expr(addend) : Reshape(r.expr(addend), {channels})).id();
    return linear->Emit(r);
  }
  return {};
}

}  // namespace

Expr FuseEpilogue(Rewriter& r, const Node& node, const Fact& /*result*/) {
  if (const auto* unary = node.op.As<op::Unary>()) {
    // The kinds up to kErf are activations, and the ones that every back end's epilogue has.
    if (unary->function.kind > op::UnaryKind::kErf) return {};
    std::optional<LinearNode> linear = LinearNode::Find(r, node.inputs[0]);
    return linear ? linear->Emit(r, unary->function) : Expr();
  }
  const auto* binary = node.op.As<op::Binary>();
  if (binary == nullptr) return {};
  if (binary->kind == op::BinaryKind::kSub)
    return FuseAddend(r, node.inputs[0], node.inputs[1], true);
  if (binary->kind != op::BinaryKind::kAdd) return {};
  // Prefer the later operand: its own operand is the one still in cache.
  const auto [earlier, later] = std::minmax(node.inputs[0], node.inputs[1]);
  const Expr fused = FuseAddend(r, later, earlier, false);
  return fused ? fused : FuseAddend(r, earlier, later, false);
}

}  // namespace infer
