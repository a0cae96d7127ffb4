#include <algorithm>
#include <limits>

#include "base/elements.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/reduction.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

using enum op::BinaryKind;

// A view that puts back the axes which a reduction dropped.
Expr KeepReducedAxes(Rewriter& r, const Node& node, const Fact& result) {
  auto reduce = r.SoleProducer<op::Reduce>(node.inputs[0]);
  if (!reduce || reduce->op.keep_dims) return {};
  reduce->op.keep_dims = true;
  const Inferred kept = Op(reduce->op).Infer(FactList(r.builder().graph(), reduce->inputs));
  if (!kept.ok() || !SameShape(kept->front(), result)) return {};
  r.Absorb(reduce->sources);
  return r.Emit(reduce->op, reduce->inputs);
}

Expr SimplifyView(Rewriter& r, const Node& node, const Fact& result) {
  if (!result.is_sized()) return {};
  if (const Expr kept = KeepReducedAxes(r, node, result)) return kept;
  ValueId source = node.inputs[0];
  const Node* producer = r.builder().producer(source);
  if (producer != nullptr && op::IsView(producer->op)) source = producer->inputs[0];
  if (SameShape(r.fact(source), result)) return r.expr(source);
  return source == node.inputs[0] ? Expr() : ReshapeToDims(r.expr(source), result.dims());
}

// Broadcasting does an Expand's work where the other operand has the whole shape.
Expr SkipExpand(Rewriter& r, const Node& node, const Fact& result) {
  for (const int side : {0, 1}) {
    const auto expand = r.Producer<op::Expand>(node.inputs[side]);
    if (!expand || !SameShape(r.fact(node.inputs[1 - side]), result)) continue;
    Node direct = node;
    direct.inputs[side] = expand->inputs[0];
    const Expr sunk = SinkTranspose(r, direct, result);
    return sunk ? sunk : r.Emit(node.op, direct.inputs);
  }
  return {};
}

Expr SimplifyBinary(Rewriter& r, const Node& node, op::BinaryKind kind) {
  const auto is = [&](int side, double value) {
    return ScalarFor(r.fact(node.inputs[side]), r.fact(node.inputs[1 - side])) == value;
  };
  const Expr a = r.expr(node.inputs[0]);
  if ((kind == kMul || kind == kDiv || kind == kPow) && is(1, 1)) return a;
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  if (kind == kMax && is(1, kLowest)) return a;
  if ((kind == kMul && is(0, 1)) || (kind == kMax && is(0, kLowest))) return r.expr(node.inputs[1]);
  // A test for NaN gives the same before a change of width.
  if (const auto cast = r.Producer<op::Cast>(a.id());
      cast && kind == kEqual && node.inputs[1] == a.id() && IsFloat(a.type()) &&
      IsFloat(r.fact(cast->inputs[0]).type))
    return r.Emit(node.op, {cast->inputs[0], cast->inputs[0]});
  if (kind == kPow && is(1, 2)) return a * a;
  if (kind == kPow && is(1, 3) && IsFloat(a.type())) return a * a * a;
  return {};
}

Expr SimplifyConcat(Rewriter& r, const Node& node, const op::Concat& concat, const Fact& result) {
  if (node.inputs.size() == 1) return r.expr(node.inputs[0]);
  if (!result.ranked) return {};
  // Bounds the copying in a long chain of Concats.
  constexpr size_t kMostParts = 64;
  ValueIds parts;
  for (const ValueId id : node.inputs) {
    const auto inner = r.SoleProducer<op::Concat>(id);
    if (inner && inner->inputs.size() < kMostParts &&
        (inner->op.axis - concat.axis) % result.rank() == 0) {
      parts.insert(parts.end(), inner->inputs.begin(), inner->inputs.end());
    } else {
      parts.push_back(id);
    }
  }
  return parts == node.inputs ? Expr() : r.Emit(node.op, parts);
}

// Whether a node whose result has its operand's shape gives that operand.
bool OnlyResizes(Rewriter& r, const Node& node) {
  if (node.op.As<op::Expand>() != nullptr || node.op.As<op::Tile>() != nullptr) return true;
  const FactList in(r.builder().graph(), node.inputs);
  const auto known = [&](size_t index) {
    return index >= node.inputs.size() || node.inputs[index] == kNoValue ||
           r.fact(node.inputs[index]).value;
  };
  if (node.op.As<op::Slice>() != nullptr && known(1) && known(2) && known(3) && known(4)) {
    return std::ranges::all_of(op::Slice::ResolveOpen(in),
                               [](const auto& axis) { return axis.step > 0; });
  }
  return node.op.As<op::Pad>() != nullptr && known(1) && known(3) &&
         std::ranges::all_of(op::Pad::Resolve(in), [](int64_t pad) { return pad == 0; });
}

}  // namespace

Expr Simplify(Rewriter& r, const Node& node, const Fact& result) {
  if (op::IsView(node.op)) return SimplifyView(r, node, result);
  if (const auto* binary = node.op.As<op::Binary>()) {
    const Expr simpler = SimplifyBinary(r, node, binary->kind);
    return simpler ? simpler : SkipExpand(r, node, result);
  }
  if (const auto* concat = node.op.As<op::Concat>())
    return SimplifyConcat(r, node, *concat, result);
  const auto* unary = node.op.As<op::Unary>();
  const Fact& operand = r.fact(node.inputs[0]);
  const bool nothing = (unary != nullptr && unary->function.is_identity()) ||
                       (node.op.As<op::Cast>() != nullptr && operand.type == result.type) ||
                       (SameShape(operand, result) && OnlyResizes(r, node));
  return nothing ? r.expr(node.inputs[0]) : Expr();
}

}  // namespace infer
