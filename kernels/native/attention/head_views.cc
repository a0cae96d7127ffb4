#include "kernels/native/attention/head_views.h"

namespace infer {

HeadViews::View::View(const lowered::MatrixView& view, int64_t group)
    : strides(view.strides.values()), offset(view.offset.value()), group(group) {
  if (strides.empty()) return;
  row_stride = strides[strides.rank() - 2];
  if (view.shape.back().value() > 1) column_stride = strides.back();
}

HeadViews::HeadViews(const KernelRequest& request, const lowered::StridedAttention& op)
    : product(op.product.values()),
      q(op.q, 1),
      k(op.k, op.group),
      v(op.v, op.group),
      mask(op.mask, 1),
      heads(Count(product, 0, product.rank() - 2)),
      rows(product[product.rank() - 2]),
      depth(op.q.shape.back().value()),
      keys(op.k.shape.back().value()),
      width(product.back()),
      sharers(op.group),
      halves(request.in[1].type == ElementType::kF16) {
  const int rank = product.rank();
  out.strides.resize(rank);
  const Ints strides = StridesOf(request.out[0].shape);
  for (int axis = 0; axis < rank; ++axis) out.strides[op.perm[axis]] = strides[axis];
  out.row_stride = out.strides[rank - 2];
  if (rank > 2 && k.strides[rank - 3] == 0 && v.strides[rank - 3] == 0) sharers = product[rank - 3];
}

int64_t HeadViews::OffsetOf(const View& view, int64_t head) const {
  int64_t offset = view.offset;
  int64_t group = view.group;
  for (int axis = product.rank() - 3; head > 0; head /= product[axis--], group = 1)
    offset += head % product[axis] / group * view.strides[axis];
  return offset;
}

}  // namespace infer
