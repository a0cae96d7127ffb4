#include <algorithm>
#include <cmath>

#include "passes/linear_node.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

absl::StatusOr<Tensor> Scaled(const Tensor& weights, int64_t axis, std::span<const float> factors,
                              Budget& budget) {
  const int rank = weights.shape().rank();
  const int64_t inner = Count(weights.shape(), (axis < 0 ? axis + rank : axis) + 1, rank);
  absl::StatusOr<Tensor> scaled = budget.Allocate(weights.type(), weights.shape());
  if (!scaled.ok()) return scaled;
  const float* from = weights.values<float>().data();
  const std::span<float> all = scaled->mutable_values<float>();
  for (float* to = all.data(); to != all.data() + all.size();) {
    for (const float factor : factors) {
      to = std::transform(from, from + inner, to, [=](float weight) { return weight * factor; });
      from += inner;
    }
  }
  return scaled;
}

Expr FoldFactor(Rewriter& r, ValueId product, ValueId factor, bool divide) {
  std::optional<LinearNode> linear = LinearNode::Find(r, product);
  if (!linear || linear->residual != kNoValue || r.uses(linear->weights) != 1) return {};
  const Fact weights = r.fact(linear->weights);
  if (!weights.value || (linear->bias != kNoValue && !r.fact(linear->bias).value)) return {};
  const Tensor vector = ChannelVectorFor(r.fact(factor), r.fact(product),
                                         weights.dim(linear->channel_axis), r.builder().budget());
  if (!vector) return {};
  std::vector<float> factors(vector.values<float>().begin(), vector.values<float>().end());
  for (float& value : factors) {
    if (divide) value = 1 / value;
    // A weight could overflow, or a zero become NaN, where the result does not.
    if (!(std::abs(value) < 0x1p40F)) return {};
  }
  Builder& builder = r.builder();
  linear->weights =
      builder.Constant(Scaled(weights.value, linear->channel_axis, factors, builder.budget()));
  if (linear->bias != kNoValue) {
    linear->bias =
        builder.Constant(Scaled(r.fact(linear->bias).value, 0, factors, builder.budget()));
  }
  return linear->Emit(r);
}

}  // namespace

Expr FoldScale(Rewriter& r, const Node& node, const Fact& /*result*/) {
  const auto* binary = node.op.As<op::Binary>();
  if (binary == nullptr) return {};
  if (binary->kind == op::BinaryKind::kDiv)
    return FoldFactor(r, node.inputs[0], node.inputs[1], true);
  if (binary->kind != op::BinaryKind::kMul) return {};
  const Expr folded = FoldFactor(r, node.inputs[0], node.inputs[1], false);
  return folded ? folded : FoldFactor(r, node.inputs[1], node.inputs[0], false);
}

}  // namespace infer
