#include <algorithm>
#include <optional>

#include "base/elements.h"
#include "base/permutation.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "ops/sampling/resize.h"
#include "passes/rules.h"

namespace infer {
namespace {

// A value that is Transpose(source, perm).
struct Transposed {
  Expr source;
  Ints perm;

  // Where an axis of the value lies in the source.
  int64_t SourceAxis(int64_t axis) const { return perm[axis < 0 ? axis + perm.rank() : axis]; }
  Ints SourceAxes(Ints axes) const {
    for (int64_t& axis : axes) axis = SourceAxis(axis);
    return axes;
  }
};

std::optional<Transposed> AsTransposed(Rewriter& r, ValueId id) {
  const auto node = r.Producer<op::Transpose>(id);
  if (!node || !r.fact(id).ranked) return std::nullopt;
  return Transposed{r.expr(node->inputs[0]), node->op.PermFor(r.fact(id).rank())};
}

// The value that gives `id`, up to broadcasting, when it is transposed by `perm`.
ValueId Untranspose(Rewriter& r, ValueId id, const Ints& perm) {
  const Fact fact = r.fact(id);
  if (fact.is_static() && fact.count() == 1) return id;
  if (fact.rank() < perm.rank()) {
    return Transpose(Unsqueeze(r.expr(id), IdentityPermutation(perm.rank() - fact.rank())),
                     Inverse(perm))
        .id();
  }
  const std::optional<Transposed> own = AsTransposed(r, id);
  return own ? Transpose(own->source, Permuted(own->perm, Inverse(perm))).id()
             : Transpose(r.expr(id), Inverse(perm)).id();
}

// For ops whose operands all share the result's axes.
Expr SinkThroughAll(Rewriter& r, const Node& node, const Fact& result) {
  if (!result.ranked) return {};
  // Follow the largest operand, since the others may have to be transposed.
  std::optional<Transposed> lead;
  double lead_size = -1;
  double largest_plain = 0;
  for (const ValueId id : node.inputs) {
    const Fact& fact = r.fact(id);
    if (!fact.ranked) return {};
    const double unknown = fact.has_open_shape() ? 1024 : 1;
    double size = 1;
    for (const int64_t dim : fact.shape)
      size *= dim < 0 ? unknown : std::max(static_cast<double>(dim), 1.0);
    const std::optional<Transposed> operand = AsTransposed(r, id);
    if (!operand || fact.rank() != result.rank()) {
      if (!fact.is_constant()) largest_plain = std::max(largest_plain, size);
    } else if (size > lead_size) {
      lead = operand;
      lead_size = size;
    }
  }
  if (!lead || lead_size < largest_plain) return {};
  // With a plain operand of the same size, nothing is saved unless the source is channels-last and
  // a convolution is likely to follow.
  if (lead_size == largest_plain &&
      (result.rank() < 4 || lead->perm != ChannelsFirstPermutation(result.rank()))) {
    return {};
  }
  ValueIds operands;
  for (const ValueId id : node.inputs) operands.push_back(Untranspose(r, id, lead->perm));
  const auto* concat = node.op.As<op::Concat>();
  return Transpose(
      r.Emit(concat != nullptr ? op::Concat{lead->SourceAxis(concat->axis)} : node.op, operands),
      lead->perm);
}

// For Slice and Pad, whose operand 3 lists the axes that operand 1 describes.
Expr SinkThroughAxesOperand(Rewriter& r, const Node& node, const Transposed& x, int64_t listed) {
  ValueIds operands = node.inputs;
  operands.resize(std::max<size_t>(operands.size(), 4), kNoValue);
  if (operands[3] != kNoValue ? !r.fact(operands[3]).value : listed < 0) return {};
  const Ints axes = operands[3] != kNoValue ? IntsOf(r.fact(operands[3]).value)
                                            : IdentityPermutation(static_cast<int>(listed));
  const auto outside = [&](int64_t axis) { return axis < -x.perm.rank() || axis >= x.perm.rank(); };
  if (std::ranges::any_of(axes, outside)) return {};
  operands[0] = x.source.id();
  operands[3] = IntsConstant(r.builder(), x.SourceAxes(axes)).id();
  return Transpose(r.Emit(node.op, operands), x.perm);
}

Expr SinkThroughReduce(Rewriter& r, const Node& node, const op::Reduce& reduce,
                       const Transposed& x) {
  if (node.inputs.size() > 1 && !r.fact(node.inputs[1]).value) return {};
  const Ints axes = x.SourceAxes(reduce.Resolve(FactList(r.builder().graph(), node.inputs)));
  const Expr reduced = Reduce(reduce.kind, x.source, axes, reduce.keep_dims);
  if (reduce.keep_dims) return Transpose(reduced, x.perm);
  Ints perm;
  for (const int64_t axis : x.perm) {
    if (std::ranges::count(axes, axis) > 0) continue;
    perm.push_back(axis - std::ranges::count_if(axes, [&](int64_t gone) { return gone < axis; }));
  }
  return Transpose(reduced, perm);
}

// A view can go first if the axes that it merges are neighbours in the source too.
Expr SinkThroughView(const Transposed& x, const Dims& shape) {
  const Dims source = x.source.fact().dims();
  if (shape.Product().Is(0)) return {};
  if (KeepsOrder(x.source.fact().shape, x.perm)) return ReshapeToDims(x.source, shape);
  // Runs of axes that the Transpose keeps together, in the order in which it gives them.
  struct Run {
    int64_t first_axis;
    int64_t last_axis;
    Dim size;
  };
  std::vector<Run> runs;
  for (const int64_t axis : x.perm) {
    if (source[axis].Is(1)) continue;
    if (!runs.empty() && axis > runs.back().last_axis &&
        source.Product(runs.back().last_axis + 1, axis).Is(1)) {
      runs.back().last_axis = axis;
      runs.back().size *= source[axis];
    } else {
      runs.push_back({axis, axis, source[axis]});
    }
  }
  // Every new axis must lie within one run. Leading 1s stay in front.
  Ints place;
  size_t run = 0;
  for (const Dim& dim : shape) {
    if (!dim.Is(1) && runs[run].size.Is(1)) ++run;
    if (run == runs.size()) return {};
    const std::optional<Dim> rest = runs[run].size.DividedExactlyBy(dim);
    if (!rest) return {};
    runs[run].size = *rest;
    place.push_back(shape.Product(0, place.rank() + 1).Is(1) ? -1 : runs[run].first_axis);
  }
  Ints order = IdentityPermutation(shape.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(place[axis], axis); });
  return Transpose(ReshapeToDims(x.source, shape.Permuted(order)), Inverse(order));
}

Expr AbsorbIntoMatMul(Rewriter& r, const Node& node, op::MatMul matmul) {
  ValueIds operands = node.inputs;
  for (int side = 0; side < 2; ++side) {
    const std::optional<Transposed> x = AsTransposed(r, operands[side]);
    if (!x || x->perm.rank() < 2) continue;
    Ints swap = IdentityPermutation(x->perm.rank());
    std::swap(swap[swap.size() - 1], swap[swap.size() - 2]);
    if (x->perm != swap) continue;
    operands[side] = x->source.id();
    (side == 0 ? matmul.transpose_a : matmul.transpose_b) ^= true;
  }
  return operands == node.inputs ? Expr() : r.Emit(matmul, operands);
}

}  // namespace

Expr SinkTranspose(Rewriter& r, const Node& node, const Fact& result) {
  const Op& op = node.op;
  if (op.As<op::Unary>() != nullptr || op.As<op::Binary>() != nullptr ||
      op.As<op::Cast>() != nullptr || op.As<op::Select>() != nullptr ||
      op.As<op::Concat>() != nullptr) {
    return SinkThroughAll(r, node, result);
  }
  if (const auto* matmul = op.As<op::MatMul>()) return AbsorbIntoMatMul(r, node, *matmul);

  const std::optional<Transposed> x = AsTransposed(r, node.inputs[0]);
  if (!x) return {};
  const int rank = x->perm.rank();
  if (const auto* transpose = op.As<op::Transpose>()) {
    return Transpose(x->source, Permuted(x->perm, transpose->PermFor(rank)));
  }
  if (op.As<op::ShapeOf>() != nullptr) {
    return Gather(ShapeOf(x->source), IntsConstant(r.builder(), x->perm));
  }
  if (op.As<op::Slice>() != nullptr) {
    return SinkThroughAxesOperand(r, node, *x, r.fact(node.inputs[1]).dim(0));
  }
  if (op.As<op::Pad>() != nullptr) return SinkThroughAxesOperand(r, node, *x, rank);
  if (const auto* reduce = op.As<op::Reduce>()) return SinkThroughReduce(r, node, *reduce, *x);
  if (op::IsView(op) && result.is_sized() && x->source.fact().is_sized()) {
    return SinkThroughView(*x, result.dims());
  }

  ValueIds operands = node.inputs;
  operands[0] = x->source.id();
  if ((op.As<op::Quantize>() != nullptr || op.As<op::Dequantize>() != nullptr) &&
      r.fact(operands[1]).rank() == 0) {
    return Transpose(r.Emit(op, operands), x->perm);
  }
  if (const auto* resize = op.As<op::Resize>()) {
    op::Resize moved = *resize;
    moved.axes = x->SourceAxes(resize->axes.empty() ? IdentityPermutation(rank) : resize->axes);
    return Transpose(r.Emit(moved, operands), x->perm);
  }
  const auto* softmax = op.As<op::Softmax>();
  if (softmax != nullptr && x->SourceAxis(softmax->axis) == rank - 1) {
    return Transpose(r.Emit(op::Softmax{-1, softmax->log}, operands), x->perm);
  }
  return {};
}

}  // namespace infer
