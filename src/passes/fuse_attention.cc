#include <algorithm>
#include <numeric>
#include <optional>

#include "graph/expr.h"
#include "ops/attention.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/reshape.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

// A value's matrices, as a view of an earlier value times a factor.
struct ViewedValue {
  ValueId id = kNoValue;
  op::MatrixView view;
  double factor = 1;
};

// `view` is of a tensor of `shape`, whose own axes step through another by `steps` from `origin`.
// Gives the view of that other one, unless an axis of the view runs across two of the tensor's.
std::optional<op::MatrixView> ViewBehind(const op::MatrixView& view, const Shape& shape,
                                         const Ints& steps, int64_t origin) {
  const Ints dense = StridesOf(shape);
  op::MatrixView behind = {view.shape, view.strides, origin};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    int64_t reach = view.offset / dense[axis] % shape[axis];
    behind.offset += reach * steps[axis];
    for (int i = 0; i < view.shape.rank(); ++i) {
      const int64_t stride = view.strides[i];
      if (stride < dense[axis] || stride >= dense[axis] * shape[axis]) continue;
      if (stride % dense[axis] != 0) return std::nullopt;
      reach += stride / dense[axis] * (view.shape[i] - 1);
      behind.strides[i] = stride / dense[axis] * steps[axis];
    }
    if (reach >= shape[axis]) return std::nullopt;
  }
  return behind;
}

// The view of a node's first operand, if the node only moves elements.
std::optional<op::MatrixView> ViewThrough(Rewriter& r, const Node& node,
                                          const op::MatrixView& view) {
  if (op::IsView(node.op)) return view;
  const Shape& shape = r.fact(node.outputs[0]).shape;
  if (const auto* transpose = node.op.As<op::Transpose>()) {
    const Ints dense = StridesOf(r.fact(node.inputs[0]).shape);
    Ints steps;
    for (const int64_t axis : transpose->PermFor(shape.rank())) steps.push_back(dense[axis]);
    return ViewBehind(view, shape, steps, 0);
  }
  if (node.op.As<op::Expand>() != nullptr) {
    return ViewBehind(view, shape, BroadcastStrides(r.fact(node.inputs[0]).shape, shape), 0);
  }
  if (node.op.As<op::Slice>() == nullptr) return std::nullopt;
  Ints steps = StridesOf(r.fact(node.inputs[0]).shape);
  int64_t origin = 0;
  int axis = 0;
  for (const op::SliceAxis& cut : op::Slice::Resolve(FactList(r.builder().graph(), node.inputs))) {
    if (cut.step < 0) return std::nullopt;
    origin += cut.start * steps[axis];
    steps[axis++] *= cut.count > 1 ? cut.step : 0;
  }
  return ViewBehind(view, shape, steps, origin);
}

// If `id` is another value times a constant, makes it that value and multiplies `factor`.
bool PeelFactor(Rewriter& r, ValueId& id, double& factor) {
  const auto binary = r.SoleProducer<op::Binary>(id);
  if (!binary ||
      (binary->op.kind != op::BinaryKind::kMul && binary->op.kind != op::BinaryKind::kDiv))
    return false;
  const bool divides = binary->op.kind == op::BinaryKind::kDiv;
  for (int side = divides ? 1 : 0; side < 2; ++side) {
    const ValueId other = binary->inputs[1 - side];
    const std::optional<double> value = ScalarFor(r.fact(binary->inputs[side]), r.fact(other));
    if (!value || !std::isnormal(*value)) continue;
    factor *= divides ? 1 / *value : *value;
    id = other;
    return true;
  }
  return false;
}

// Whether the kernel can read a matrix of the view by rows or by columns.
bool HasDenseLines(const op::MatrixView& view) {
  const int rank = view.shape.rank();
  const auto dense = [&](int axis) { return view.strides[axis] == 1 || view.shape[axis] == 1; };
  return dense(rank - 1) || dense(rank - 2);
}

ViewedValue WholeView(Rewriter& r, ValueId id, int rank, bool transposed) {
  Shape shape = Shape::Filled(rank - r.fact(id).rank(), 1);
  for (const int64_t size : r.fact(id).shape) shape.push_back(size);
  op::MatrixView view = {shape, StridesOf(shape)};
  for (int axis = 0; axis < rank; ++axis) view.strides[axis] *= shape[axis] > 1 ? 1 : 0;
  if (transposed) {
    std::swap(view.shape[rank - 1], view.shape[rank - 2]);
    std::swap(view.strides[rank - 1], view.strides[rank - 2]);
  }
  return {id, view};
}

// Looks back from a side of a product for as long as the nodes before it can be done without.
ViewedValue EarliestView(Rewriter& r, ValueId id, int rank, bool transposed, bool with_factor) {
  ViewedValue best = WholeView(r, id, rank, transposed);
  for (ViewedValue at = best;;) {
    if (!with_factor || !PeelFactor(r, at.id, at.factor)) {
      const Node* node = r.builder().producer(at.id);
      const std::optional<op::MatrixView> view =
          node != nullptr ? ViewThrough(r, *node, at.view) : std::nullopt;
      if (!view) return best;
      at = {node->inputs[0], *view, at.factor};
    }
    if (HasDenseLines(at.view)) best = at;
  }
}

// Takes `id` back over Select(p == p, p, 0), in either spelling.
bool PeelNanGuard(Rewriter& r, ValueId& id) {
  const auto select = r.SoleProducer<op::Select>(id);
  if (!select) return false;
  const auto negation = r.SoleProducer<op::Unary>(select->inputs[0]);
  const bool negated = negation && negation->op.function.kind == op::UnaryKind::kNot;
  const auto test = r.SoleProducer<op::Binary>(negated ? negation->inputs[0] : select->inputs[0]);
  const ValueId kept = select->inputs[negated ? 2 : 1];
  if (!test || test->op.kind != op::BinaryKind::kEqual || test->inputs != ValueIds{kept, kept} ||
      r.uses(kept) != 3 || ScalarFor(r.fact(select->inputs[negated ? 1 : 2]), r.fact(kept)) != 0) {
    return false;
  }
  id = kept;
  return true;
}

// scale * product + mask.
struct Scores {
  Rewriter::Found<op::MatMul> product;
  double scale = 1;
  ValueId mask = kNoValue;
};

std::optional<Scores> ScoresOf(Rewriter& r, ValueId id, ValueId mask) {
  double scale = 1;
  while (PeelFactor(r, id, scale)) {
  }
  const auto product = r.SoleProducer<op::MatMul>(id);
  if (!product || !product->op.activation.is_identity()) return std::nullopt;
  // An earlier pass may have made the mask this product's bias or residual.
  for (const int index : {2, 3}) {
    if (product->input(index) == kNoValue) continue;
    if (mask != kNoValue || scale != 1) return std::nullopt;
    mask = product->input(index);
  }
  return Scores{*product, scale, mask};
}

std::optional<Scores> FindScores(Rewriter& r, ValueId id) {
  const auto sum = r.SoleProducer<op::Binary>(id);
  if (!sum || sum->op.kind != op::BinaryKind::kAdd) return ScoresOf(r, id, kNoValue);
  for (const int side : {0, 1}) {
    const ValueId mask = sum->inputs[1 - side];
    if (r.fact(sum->inputs[side]).shape != r.fact(id).shape ||
        r.fact(mask).dim(-1) != r.fact(id).dim(-1))
      continue;
    if (std::optional<Scores> scores = ScoresOf(r, sum->inputs[side], mask)) return scores;
  }
  return std::nullopt;
}

Expr AbsorbTranspose(Rewriter& r, const Node& node, const op::Transpose& transpose) {
  const auto found = r.SoleProducer<op::Attention>(node.inputs[0]);
  if (!found) return {};
  op::Attention attention = found->op;
  const Ints perm = transpose.PermFor(attention.perm.rank());
  if (perm.back() != perm.rank() - 1) return {};
  for (int axis = 0; axis < perm.rank(); ++axis) attention.perm[axis] = found->op.perm[perm[axis]];
  r.Absorb(found->sources);
  return r.Emit(attention, found->inputs);
}

}  // namespace

Expr FuseAttention(Rewriter& r, const Node& node, const Fact& result) {
  if (const auto* transpose = node.op.As<op::Transpose>())
    return AbsorbTranspose(r, node, *transpose);
  const auto* last = node.op.As<op::MatMul>();
  if (last == nullptr || last->transpose_a || !last->activation.is_identity() ||
      result.type != ElementType::kF32 ||
      std::ranges::count(node.inputs, kNoValue) + 2 != std::ssize(node.inputs)) {
    return {};
  }
  ValueId weights = node.inputs[0];
  const bool guarded = PeelNanGuard(r, weights);
  const auto softmax =
      guarded ? r.Producer<op::Softmax>(weights) : r.SoleProducer<op::Softmax>(weights);
  if (!softmax || softmax->op.log || (softmax->op.axis + 1) % r.fact(weights).rank() != 0)
    return {};
  const std::optional<Scores> scores = FindScores(r, softmax->inputs[0]);
  if (!scores) return {};
  const Rewriter::Found<op::MatMul>& first = scores->product;
  for (const ValueId id : {first.inputs[0], first.inputs[1], node.inputs[1]}) {
    // Weights in panels make a dense layer, which has better kernels.
    if (r.fact(id).rank() < 2 || r.fact(id).count() == 0 || r.fact(id).is_constant()) return {};
  }

  const int rank = result.rank();
  const ViewedValue q = EarliestView(r, first.inputs[0], rank, first.op.transpose_a, true);
  const ViewedValue k = EarliestView(r, first.inputs[1], rank, first.op.transpose_b, true);
  const ViewedValue v = EarliestView(r, node.inputs[1], rank, last->transpose_b, false);
  op::Attention attention = {.q = q.view,
                             .k = k.view,
                             .v = v.view,
                             .scale = static_cast<float>(scores->scale * q.factor * k.factor),
                             .nan_to_zero = guarded,
                             .product = result.shape,
                             .perm = Ints::Filled(rank, 0)};
  std::iota(attention.perm.begin(), attention.perm.end(), 0);
  if (scores->mask != kNoValue) attention.mask = WholeView(r, scores->mask, rank, false).view;
  r.Absorb(MergeSources(first.sources, softmax->sources));
  return r.Emit(attention, {q.id, k.id, v.id, scores->mask});
}

}  // namespace infer
