#include "plan/attention_views.h"

#include <numeric>
#include <optional>
#include <utility>

#include "kernels/lowered_ops.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "passes/peel_factor.h"

namespace infer {
namespace {

// A value's matrices, as a view of an earlier value times a factor.
struct ViewedValue {
  ValueId id = kNoValue;
  lowered::MatrixView view;
  double factor = 1;
};

// `view` is of a tensor of `shape`, whose own axes step through another by `steps` from `origin`.
// Gives the view of that other one, unless an axis of the view runs across two of the tensor's.
std::optional<lowered::MatrixView> ViewBehind(const lowered::MatrixView& view, const Shape& shape,
                                              const Ints& steps, int64_t origin) {
  const Ints dense = StridesOf(shape);
  lowered::MatrixView behind = {view.shape, view.strides, origin};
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
std::optional<lowered::MatrixView> ViewThrough(Rewriter& r, const Node& node,
                                               const lowered::MatrixView& view) {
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

// Whether the kernel can read a matrix of the view by rows or by columns.
bool HasDenseLines(const lowered::MatrixView& view) {
  const int rank = view.shape.rank();
  const auto dense = [&](int axis) { return view.strides[axis] == 1 || view.shape[axis] == 1; };
  return dense(rank - 1) || dense(rank - 2);
}

ViewedValue WholeView(Rewriter& r, ValueId id, int rank, bool transposed) {
  Shape shape = Shape::Filled(rank - r.fact(id).rank(), 1);
  for (const int64_t size : r.fact(id).shape) shape.push_back(size);
  lowered::MatrixView view = {shape, StridesOf(shape)};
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
      const std::optional<lowered::MatrixView> view =
          node != nullptr ? ViewThrough(r, *node, at.view) : std::nullopt;
      if (!view) return best;
      at = {node->inputs[0], *view, at.factor};
    }
    if (HasDenseLines(at.view)) best = at;
  }
}

Expr AbsorbTranspose(Rewriter& r, const Node& node, const op::Transpose& transpose) {
  const auto found = r.SoleProducer<lowered::StridedAttention>(node.inputs[0]);
  if (!found) return {};
  lowered::StridedAttention attention = found->op;
  const Ints perm = transpose.PermFor(attention.perm.rank());
  if (perm.back() != perm.rank() - 1) return {};
  for (int axis = 0; axis < perm.rank(); ++axis) attention.perm[axis] = found->op.perm[perm[axis]];
  r.Absorb(found->sources);
  return r.Emit(attention, found->inputs);
}

}  // namespace

Expr ReadAttentionThroughViews(Rewriter& r, const Node& node, const Fact& result) {
  if (const auto* transpose = node.op.As<op::Transpose>())
    return AbsorbTranspose(r, node, *transpose);
  const auto* attention = node.op.As<op::Attention>();
  if (attention == nullptr) return {};
  const int rank = result.rank();
  const ViewedValue q = EarliestView(r, node.inputs[0], rank, attention->transpose_q, true);
  const ViewedValue k = EarliestView(r, node.inputs[1], rank, attention->transpose_k, true);
  const ViewedValue v = EarliestView(r, node.inputs[2], rank, attention->transpose_v, false);
  lowered::StridedAttention strided = {
      .q = q.view,
      .k = k.view,
      .v = v.view,
      .scale = static_cast<float>(attention->scale * q.factor * k.factor),
      .nan_to_zero = attention->nan_to_zero,
      .product = result.shape,
      .perm = Ints::Filled(rank, 0)};
  std::iota(strided.perm.begin(), strided.perm.end(), 0);
  const ValueId mask = node.inputs.size() > 3 ? node.inputs[3] : kNoValue;
  if (mask != kNoValue) strided.mask = WholeView(r, mask, rank, false).view;
  return r.Emit(strided, {q.id, k.id, v.id, mask});
}

}  // namespace infer
