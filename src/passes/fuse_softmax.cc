#include <optional>

#include "base/elements.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "passes/rules.h"

namespace infer {
namespace {

// The operand of the function that computes `id`, if `id` is read that often.
ValueId OperandOfFunction(Rewriter& r, ValueId id, op::UnaryKind kind, int uses) {
  const auto node = r.Producer<op::Unary>(id);
  if (!node || node->op.function.kind != kind || r.uses(id) != uses) return kNoValue;
  r.Absorb(node->sources);
  return node->inputs[0];
}

struct AxisReduction {
  ValueId operand;
  int64_t axis;
};

std::optional<AxisReduction> KeptReduction(Rewriter& r, ValueId id, op::ReduceKind kind) {
  const auto node = r.SoleProducer<op::Reduce>(id);
  if (!node || node->op.kind != kind || !node->op.keep_dims) return {};
  const Tensor& axes = r.fact(node->input(1)).value;
  if (!axes || axes.size() != 1) return {};
  r.Absorb(node->sources);
  const int64_t axis = IntegerAt(axes, 0);
  return AxisReduction{node->inputs[0], axis < 0 ? axis + r.fact(id).rank() : axis};
}

}  // namespace

// With shifted = x - max(x): exp(shifted) / sum(exp(shifted)), or shifted - log(sum(exp(shifted))).
Expr FuseSoftmax(Rewriter& r, const Node& node, const Fact& result) {
  using enum op::UnaryKind;
  const auto* last = node.op.As<op::Binary>();
  if (last == nullptr || !IsFloat(result.type) || !result.ranked) return {};
  const bool log = last->kind == op::BinaryKind::kSub;
  if (!log && last->kind != op::BinaryKind::kDiv) return {};

  const auto sum =
      KeptReduction(r, log ? OperandOfFunction(r, node.inputs[1], kLog, 1) : node.inputs[1],
                    op::ReduceKind::kSum);
  if (!sum) return {};
  const ValueId shifted = OperandOfFunction(r, sum->operand, kExp, log ? 1 : 2);
  if (node.inputs[0] != (log ? shifted : sum->operand)) return {};
  const auto shift = r.Producer<op::Binary>(shifted);
  if (!shift || shift->op.kind != op::BinaryKind::kSub) return {};
  const auto most = KeptReduction(r, shift->inputs[1], op::ReduceKind::kMax);
  if (!most || most->operand != shift->inputs[0] || most->axis != sum->axis) return {};
  r.Absorb(shift->sources);
  return r.Emit(op::Softmax{sum->axis, log}, {most->operand});
}

}  // namespace infer
