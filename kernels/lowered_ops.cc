#include "kernels/lowered_ops.h"

#include "ops/checks.h"

namespace infer::lowered {

Inferred StridedAttention::Infer(Facts /*in*/) const {
  Shape shape;
  for (const int64_t axis : perm) shape.push_back(product[axis]);
  return op::One(Fact::Of(ElementType::kF32, shape));
}

Inferred Bf16Linear::Infer(Facts in) const { return op::InferAsReals(product, in, to); }

std::optional<op::QuantizedLinear> LowPrecisionLinear(const Op& op) {
  if (const auto* quantized = op.As<op::QuantizedLinear>()) return *quantized;
  const auto* bf16 = op.As<Bf16Linear>();
  if (bf16 == nullptr) return std::nullopt;
  return op::QuantizedLinear{
      .product = bf16->product, .activation = bf16->activation, .to = bf16->to};
}

}  // namespace infer::lowered
