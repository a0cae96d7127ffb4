#include "import/keras/ops/masked_softmax.h"

#include "import/kit/idioms.h"

namespace infer::keras {

Expr Lowered(Expr scores, Expr mask) {
  return scores + (Cast(mask, scores.type()) - 1) * -kHiddenScore;
}

Expr MaskedSoftmax(const LayerCall& call, Expr x, Expr mask, const Ints& axes, bool robust) {
  if (mask && (robust || call.translation().Since(3, 13))) {
    if (mask.type() != ElementType::kBool) mask = Less(0.5, Cast(mask, x.type()));
    x = Where(mask, x, kHiddenScore);
  } else if (mask) {
    x = Lowered(x, mask);
  }
  Expr y;
  if (axes.size() == 1) {
    y = Softmax(x, axes[0]);
  } else {
    const Expr top = Reduce(op::ReduceKind::kMax, x, axes, true);
    const Expr powers = Unary(op::UnaryKind::kExp, x - top);
    const Expr total = Reduce(op::ReduceKind::kSum, powers, axes, true);
    // Keras subtracts the logarithm of the sum. Where all is hidden that rounds away, leaving ones.
    y = mask ? Unary(op::UnaryKind::kExp, x - (Unary(op::UnaryKind::kLog, total) + top))
             : powers / total;
  }
  return mask && call.translation().Since(3, 10) ? y * Cast(mask, y.type()) : y;
}

}  // namespace infer::keras
