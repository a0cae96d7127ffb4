#include "kernels/moved_view.h"

#include "base/permutation.h"
#include "kernels/lowered_ops.h"
#include "ops/movement/movement.h"

namespace infer {

std::optional<MovedView> MovedView::Of(const KernelRequest& request) {
  const Op& op = request.op;
  if (request.in.size() == 0 || !request.in.has(0)) return std::nullopt;
  const Shape& from = request.in[0].shape;
  const Shape& to = request.out[0].shape;
  if (const auto* transpose = op.As<op::Transpose>())
    return MovedView{"transpose", {to, Permuted(StridesOf(from), transpose->PermFor(from.rank()))}};
  if (const auto* move = op.As<lowered::Move>())
    return MovedView{
        "move",
        {move->view.shape.values(), move->view.strides.values(), move->view.offset.value()}};
  if (op.As<op::Expand>() != nullptr) return MovedView{"expand", StridedView::Broadcast(from, to)};
  if (op.As<op::Slice>() != nullptr) {
    Ints strides = StridesOf(from);
    int64_t origin = 0;
    const op::SliceAxes axes = op::Slice::Resolve(request.in);
    for (int i = 0; i < strides.rank(); ++i) {
      origin += axes[i].start * strides[i];
      strides[i] *= axes[i].step;
    }
    return MovedView{"slice", {to, strides, origin}};
  }
  if (op.As<op::Tile>() == nullptr) return std::nullopt;
  Shape once;
  Shape repeated;
  for (int i = 0; i < from.rank(); ++i) {
    if (to[i] != from[i]) {
      once.push_back(1);
      repeated.push_back(to[i] / from[i]);
    }
    once.push_back(from[i]);
    repeated.push_back(from[i]);
  }
  return MovedView{"tile", StridedView::Broadcast(once, repeated)};
}

}  // namespace infer
