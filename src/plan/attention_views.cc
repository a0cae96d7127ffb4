#include "plan/attention_views.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/lowered_ops.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/movement/write_rows.h"
#include "passes/peel_factor.h"
#include "plan/view_algebra.h"

namespace infer {
namespace {

// A value's matrices, as a view of an earlier value times a factor.
struct ViewedValue {
  ValueId id = kNoValue;
  lowered::MatrixView view;
  double factor = 1;
  int64_t group = 1;
};

// Whether the kernel can read a matrix of the view by rows or by columns.
bool HasDenseLines(const lowered::MatrixView& view) {
  const auto dense = [&](int axis) {
    return view.strides.At(axis).Is(1) || view.shape.At(axis).Is(1);
  };
  return dense(-1) || dense(-2);
}

ViewedValue WholeView(Rewriter& r, ValueId id, int rank, bool transposed) {
  Dims shape = r.fact(id).dims();
  shape.insert(shape.begin(), rank - shape.rank(), Dim(1));
  lowered::MatrixView view = {shape, shape.Strides()};
  for (int axis = 0; axis < rank; ++axis) view.strides[axis] *= shape[axis].Is(1) ? 0 : 1;
  if (transposed) {
    std::swap(view.shape[rank - 1], view.shape[rank - 2]);
    std::swap(view.strides[rank - 1], view.strides[rank - 2]);
  }
  return {id, view};
}

// For an Expand that repeats each head for a group of neighbours: the view of one head from each.
std::optional<lowered::MatrixView> ViewOfGroups(Rewriter& r, const Node& node, ViewedValue& at) {
  const int heads = at.view.shape.rank() - 3;
  if (node.op.As<op::Expand>() == nullptr || heads < 0 || !at.view.offset.Is(0))
    return std::nullopt;
  const Dims source = r.fact(node.inputs[0]).dims();
  const Dims shape = r.fact(node.outputs[0]).dims();
  const Dims dense = shape.Strides();
  for (int axis = 0; source.rank() == shape.rank() && axis < shape.rank(); ++axis) {
    const Dim& group = shape[axis];
    if (!source[axis].Is(1) || group.is_open() || group.value() < 2 ||
        !at.view.strides[heads].Is(dense[axis]))
      continue;
    const std::optional<Dim> groups = at.view.shape[heads].DividedExactlyBy(group);
    if (!groups) continue;
    lowered::MatrixView firsts = at.view;
    firsts.shape[heads] = *groups;
    firsts.strides[heads] *= group;
    std::optional<lowered::MatrixView> view = ViewThrough(r, node, firsts);
    if (view) at.group = group.value();
    return view;
  }
  return std::nullopt;
}

bool WidensF16(Rewriter& r, const Node& node) {
  return node.op.As<op::Cast>() != nullptr && r.fact(node.inputs[0]).type == ElementType::kF16 &&
         r.fact(node.outputs[0]).type == ElementType::kF32;
}

bool IsCache(Rewriter& r, ValueId id) {
  const Node* node = r.builder().producer(id);
  return node == nullptr || node->op.As<lowered::Append>() != nullptr ||
         node->op.As<op::Concat>() != nullptr || node->op.As<op::WriteRows>() != nullptr;
}

// What the kernel can take for one operand.
struct Side {
  bool takes_factor = false;
  bool takes_cache = false;  // Groups of heads, and f16 whose lines are dense along this axis:
  int line_axis = -1;
};

// Looks back from a side of a product for as long as the nodes before it can be done without.
ViewedValue EarliestView(Rewriter& r, ViewedValue best, Side side) {
  for (ViewedValue at = best;;) {
    if (!side.takes_factor || !PeelFactor(r, at.id, at.factor)) {
      const Node* node = r.builder().producer(at.id);
      if (node == nullptr) return best;
      std::optional<lowered::MatrixView> view = ViewThrough(r, *node, at.view);
      if (!view && side.takes_cache && at.group == 1) view = ViewOfGroups(r, *node, at);
      if (!view && side.takes_cache && WidensF16(r, *node)) view = at.view;
      if (!view) return best;
      at.id = node->inputs[0];
      at.view = *view;
    }
    // Elsewhere the Cast could be spared by whatever comes before it.
    const bool is_readable = r.fact(at.id).type == ElementType::kF32 ||
                             (IsCache(r, at.id) && at.view.strides.At(side.line_axis).Is(1));
    if (is_readable && HasDenseLines(at.view)) best = at;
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
  const auto earliest = [&](int operand, bool transposed, Side side) {
    return EarliestView(r, WholeView(r, node.inputs[operand], rank, transposed), side);
  };
  const ViewedValue q = earliest(0, attention->transpose_q, {true});
  ViewedValue k = earliest(1, attention->transpose_k, {true, true, -2});
  ViewedValue v = earliest(2, attention->transpose_v, {false, true, -1});
  if (k.group != v.group || r.fact(k.id).type != r.fact(v.id).type) {
    k = earliest(1, attention->transpose_k, {true});
    v = earliest(2, attention->transpose_v, {false});
  }
  lowered::StridedAttention strided = {
      .q = q.view,
      .k = k.view,
      .v = v.view,
      .scale = static_cast<float>(attention->scale * q.factor * k.factor),
      .nan_to_zero = attention->nan_to_zero,
      .product = result.dims(),
      .perm = Ints::Filled(rank, 0),
      .grids = attention->grids,
      .cap = attention->cap,
      .group = k.group};
  std::iota(strided.perm.begin(), strided.perm.end(), 0);
  const ValueId mask = node.inputs.size() > 3 ? node.inputs[3] : kNoValue;
  if (mask != kNoValue) strided.mask = WholeView(r, mask, rank, false).view;
  return r.Emit(strided, {q.id, k.id, v.id, mask});
}

}  // namespace infer
