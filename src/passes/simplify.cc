#include <algorithm>

#include "base/elements.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reshape.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

using enum op::BinaryKind;

bool SameStaticShape(const Fact& a, const Fact& b) {
  return a.is_static() && b.is_static() && a.shape == b.shape;
}

Expr SimplifyView(Rewriter& r, const Node& node, const Fact& result) {
  if (!result.is_static()) return {};
  ValueId source = node.inputs[0];
  const Node* producer = r.builder().producer(source);
  if (producer != nullptr && op::IsView(producer->op)) source = producer->inputs[0];
  if (SameStaticShape(r.fact(source), result)) return r.expr(source);
  return source == node.inputs[0] ? Expr() : Reshape(r.expr(source), result.shape);
}

Expr SimplifyBinary(Rewriter& r, const Node& node, op::BinaryKind kind) {
  const auto is = [&](int side, double value) {
    return ScalarFor(r.fact(node.inputs[side]), r.fact(node.inputs[1 - side])) == value;
  };
  const Expr a = r.expr(node.inputs[0]);
  if ((kind == kMul || kind == kDiv || kind == kPow) && is(1, 1)) return a;
  if (kind == kMul && is(0, 1)) return r.expr(node.inputs[1]);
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

// Whether a node whose result has its operand's static shape gives that operand.
bool OnlyResizes(Rewriter& r, const Node& node) {
  if (node.op.As<op::Expand>() != nullptr || node.op.As<op::Tile>() != nullptr) return true;
  const FactList in(r.builder().graph(), node.inputs);
  const auto known = [&](size_t index) {
    return index >= node.inputs.size() || node.inputs[index] == kNoValue ||
           r.fact(node.inputs[index]).value;
  };
  if (node.op.As<op::Slice>() != nullptr && known(1) && known(2) && known(3) && known(4)) {
    return std::ranges::all_of(op::Slice::Resolve(in),
                               [](op::SliceAxis axis) { return axis.step > 0; });
  }
  return node.op.As<op::Pad>() != nullptr && known(1) && known(3) &&
         std::ranges::all_of(op::Pad::Resolve(in), [](int64_t pad) { return pad == 0; });
}

}  // namespace

Expr Simplify(Rewriter& r, const Node& node, const Fact& result) {
  if (op::IsView(node.op)) return SimplifyView(r, node, result);
  if (const auto* binary = node.op.As<op::Binary>()) return SimplifyBinary(r, node, binary->kind);
  if (const auto* concat = node.op.As<op::Concat>())
    return SimplifyConcat(r, node, *concat, result);
  const auto* unary = node.op.As<op::Unary>();
  const Fact& operand = r.fact(node.inputs[0]);
  const bool nothing = (unary != nullptr && unary->function.is_identity()) ||
                       (node.op.As<op::Cast>() != nullptr && operand.type == result.type) ||
                       (SameStaticShape(operand, result) && OnlyResizes(r, node));
  return nothing ? r.expr(node.inputs[0]) : Expr();
}

}  // namespace infer
