#include "kernels/lowered_ops.h"

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer::lowered {

Inferred StridedAttention::Infer(Facts /*in*/) const {
  return op::One(Fact::Of(ElementType::kF32, product.Permuted(perm).values()));
}

OpenShapes StridedAttention::InferOpen(Facts /*in*/) const { return {product.Permuted(perm)}; }

Inferred LiveLengths::Infer(Facts in) const {
  return op::One(Fact::Of(ElementType::kI64, {in[0].dim(0)}));
}

OpenShapes OnLiveRows::InferOpen(Facts in) const {
  const Inferred results = Infer(in);
  return results.ok() ? OpenShapes{results->front().dims()} : OpenShapes();
}

absl::InlinedVector<const Fact*, OnLiveRows::kLengths> OnLiveRows::OwnOperands(Facts in) {
  absl::InlinedVector<const Fact*, kLengths> own;
  for (int i = 0; i < kLengths; ++i) own.push_back(in.has(i) ? &in[i] : nullptr);
  while (own.back() == nullptr) own.pop_back();
  return own;
}

Inferred Bf16Linear::Infer(Facts in) const { return op::InferAsReals(product, in, to); }

OpenShapes Bf16Linear::InferOpen(Facts in) const {
  return std::visit([&](const auto& op) { return op.InferOpen(in); }, product);
}

Inferred Move::Infer(Facts in) const { return op::One(Fact::Of(in[0].type, shape)); }

Inferred ViewResize::Infer(Facts /*in*/) const {
  Shape shape = view.shape.values();
  for (const op::ResizeAxis& axis : axes) shape[axis.axis] = axis.out;
  return op::One(Fact::Of(ElementType::kF32, shape));
}

Inferred GridSum::Infer(Facts in) const { return op::One(in[0].Like(result.type)); }

Inferred ElementProgram::Infer(Facts in) const {
  Fact result = in[0].Like(code.back().type);
  for (int i = 1; i < in.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(result, op::Broadcast(result, in[i]));
  }
  return op::One(result);
}

OpenShapes ElementProgram::InferOpen(Facts in) const {
  Dims dims = in[0].dims();
  for (int i = 1; i < in.size(); ++i) dims = op::BroadcastDims(dims, in[i].dims());
  return {dims};
}

Inferred Append::Infer(Facts in) const { return op::Concat{axis}.Infer(in); }

OpenShapes Append::InferOpen(Facts in) const { return op::Concat{axis}.InferOpen(in); }

Inferred SmallNetwork::Infer(Facts /*in*/) const {
  std::vector<Fact> facts;
  facts.reserve(results.size());
  for (const Dims& dims : results) facts.push_back(Fact::Of(ElementType::kF32, dims.values()));
  return facts;
}

std::optional<op::QuantizedLinear> LowPrecisionLinear(const Op& op) {
  if (const auto* quantized = op.As<op::QuantizedLinear>()) return *quantized;
  const auto* bf16 = op.As<Bf16Linear>();
  if (bf16 == nullptr) return std::nullopt;
  return op::QuantizedLinear{
      .product = bf16->product, .activation = bf16->activation, .to = bf16->to};
}

}  // namespace infer::lowered
