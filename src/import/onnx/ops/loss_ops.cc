// The classification losses.

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/normalization.h"

namespace infer::onnx {
namespace {

Expr LossOf(const Site& site, Expr log_probabilities) {
  Expr target = Cast(site.In(1), ElementType::kI64);
  Expr counts;
  if (site.Has("ignore_index")) {
    counts = Not(Equal(target, IntConstant(site.builder(), site.Int("ignore_index"))));
    target = Where(counts, target, 0);
  }
  const Expr picked = site.Emit(op::GatherElements{1}, {log_probabilities, Unsqueeze(target, {1})});
  Expr weight = site.Optional(2) ? Gather(Widen(site.In(2)), target)
                                 : Expand(ScalarLike(picked, 1), ShapeOf(target));
  Expr loss = Unary(op::UnaryKind::kNeg, Squeeze(picked, {1})) * weight;
  if (counts) {
    loss = Where(counts, loss, 0);
    weight = Where(counts, weight, 0);
  }
  const auto total = [&](Expr x) { return site.Emit(op::Reduce{op::ReduceKind::kSum}, {x}); };
  const int reduction = site.Choice("reduction", {"mean", "sum", "none"});
  if (reduction < 2) loss = reduction == 0 ? total(loss) / total(weight) : total(loss);
  return Cast(loss, site.In(0).type());
}

Expr ImportSoftmaxCrossEntropyLoss(Site& site) {
  const Expr log_probabilities = site.Emit(op::Softmax{1, true}, {Widen(site.In(0))});
  site.Set(1, Cast(log_probabilities, site.In(0).type()));
  return LossOf(site, log_probabilities);
}

constexpr OpEntry kLossOps[] = {
    {"NegativeLogLikelihoodLoss", [](Site& site) { return LossOf(site, Widen(site.In(0))); }},
    {"SoftmaxCrossEntropyLoss", ImportSoftmaxCrossEntropyLoss},
};

}  // namespace

OpEntries LossOps() { return kLossOps; }

}  // namespace infer::onnx
