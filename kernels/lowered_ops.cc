#include "kernels/lowered_ops.h"

#include "ops/checks.h"

namespace infer::lowered {

Inferred StridedAttention::Infer(Facts /*in*/) const {
  return op::One(Fact::Of(ElementType::kF32, product.Permuted(perm).values()));
}

OpenShapes StridedAttention::InferOpen(Facts /*in*/) const { return {product.Permuted(perm)}; }

Inferred Bf16Linear::Infer(Facts in) const { return op::InferAsReals(product, in, to); }

OpenShapes Bf16Linear::InferOpen(Facts in) const {
  return std::visit([&](const auto& op) { return op.InferOpen(in); }, product);
}

std::optional<op::QuantizedLinear> LowPrecisionLinear(const Op& op) {
  if (const auto* quantized = op.As<op::QuantizedLinear>()) return *quantized;
  const auto* bf16 = op.As<Bf16Linear>();
  if (bf16 == nullptr) return std::nullopt;
  return op::QuantizedLinear{
      .product = bf16->product, .activation = bf16->activation, .to = bf16->to};
}

}  // namespace infer::lowered
