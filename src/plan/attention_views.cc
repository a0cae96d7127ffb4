#include "plan/attention_views.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/lowered_ops.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "passes/peel_factor.h"
#include "plan/view_algebra.h"

namespace infer {
namespace {

// A value's matrices, as a view of an earlier value times a factor.
struct ViewedValue {
  ValueId id = kNoValue;
  lowered::MatrixView view;
  double factor = 1;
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
      .product = result.dims(),
      .perm = Ints::Filled(rank, 0),
      .grids = attention->grids};
  std::iota(strided.perm.begin(), strided.perm.end(), 0);
  const ValueId mask = node.inputs.size() > 3 ? node.inputs[3] : kNoValue;
  if (mask != kNoValue) strided.mask = WholeView(r, mask, rank, false).view;
  return r.Emit(strided, {q.id, k.id, v.id, mask});
}

}  // namespace infer
