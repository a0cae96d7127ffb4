#include "passes/peel_factor.h"

#include <cmath>
#include <optional>

#include "ops/elementwise/elementwise.h"
#include "passes/pattern.h"

namespace infer {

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

}  // namespace infer
