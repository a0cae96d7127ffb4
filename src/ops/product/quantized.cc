#include "ops/product/quantized.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

absl::Status CheckParameters(Facts in, int first, ElementType type, const Shape& shape) {
  if (!IsByte(type)) return Invalid("quantised values are u8 or i8, not ", type);
  if (!in.has(first) || !in.has(first + 1)) return Invalid("a scale or a zero point is missing");
  INFER_RETURN_IF_ERROR(CheckOptional(in, first, Fact::Of(ElementType::kF32, shape), "the scale"));
  return CheckOptional(in, first + 1, Fact::Of(type, shape), "the zero point");
}

}  // namespace

std::optional<Grid> Grid::Of(const Fact& scale, const Fact& zero) {
  if (!scale.value || !zero.value || scale.rank() > 0 || zero.rank() > 0) return std::nullopt;
  const Grid grid = At(zero.type, scale.value.data(), zero.value.data());
  return grid.scale > 1e-30F && grid.scale < 1e30F ? std::optional(grid) : std::nullopt;
}

Grid Grid::At(ElementType type, const void* scale, const void* zero) {
  return {type, *static_cast<const float*>(scale), static_cast<int>(LoadInteger(type, zero, 0))};
}

Inferred Quantize::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kF32, "the input"));
  INFER_RETURN_IF_ERROR(CheckParameters(in, 1, in[2].type, {}));
  return One(in[0].Like(in[2].type));
}

Inferred Dequantize::Infer(Facts in) const {
  Shape shape;
  if (in[1].rank() > 0) {
    if (in[0].ranked) INFER_RETURN_IF_ERROR(CheckedAxis(axis, in[0].rank()).status());
    shape = {in[0].dim(axis)};
  }
  INFER_RETURN_IF_ERROR(CheckParameters(in, 1, in[0].type, shape));
  return One(in[0].Like(ElementType::kF32));
}

OpenShapes Dequantize::InferOpen(Facts in) const {
  const Dims q = in[0].dims();
  for (int i = 1; i < 3 && in[1].rank() > 0; ++i) AssumeShape(in, i, {q.At(axis)});
  return {q};
}

bool QuantizedLinear::Suits(const LinearProduct& product, const Fact& weights) {
  // A longer sum of products of two bytes could overflow.
  constexpr int64_t kMostTerms = 1 << 15;
  if (!weights.is_constant() || weights.rank() < 2 || weights.count() == 0 ||
      weights.count() / weights.dim(ChannelAxis(product)) > kMostTerms) {
    return false;
  }
  if (const auto* conv = std::get_if<Conv>(&product)) {
    return weights.rank() <= 4 &&
           (conv->groups == 1 || weights.dim(1) > 1 || weights.dim(0) == conv->groups);
  }
  return weights.rank() == 2 && !std::get<MatMul>(product).transpose_a;
}

int QuantizedLinear::ChannelAxis(const LinearProduct& product) {
  const auto* matmul = std::get_if<MatMul>(&product);
  return matmul != nullptr && !matmul->transpose_b ? 1 : 0;
}

Inferred InferAsReals(const LinearProduct& product, Facts in, ElementType to) {
  using enum QuantizedLinear::Operand;
  const Fact x = in[kX].Like(ElementType::kF32);
  const Fact weights = in[kWeights].Like(ElementType::kF32);
  const Fact residual = in.has(kResidual) ? in[kResidual].Like(ElementType::kF32) : Fact();
  const Fact* const reals[] = {&x, &weights, in.has(kBias) ? &in[kBias] : nullptr,
                               in.has(kResidual) ? &residual : nullptr};
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> results, OpOf(product).Infer({reals}));
  return One(results[0].Like(to));
}

Inferred QuantizedLinear::Infer(Facts in) const {
  const bool quantises = in[kX].type == ElementType::kF32 && in.has(kXZero);
  INFER_RETURN_IF_ERROR(CheckParameters(in, kXScale, in[quantises ? kXZero : kX].type, {}));
  INFER_RETURN_IF_ERROR(CheckParameters(in, kWeightScales, in[kWeights].type,
                                        {in[kWeights].dim(ChannelAxis(product))}));
  return InferAsReals(product, in, to);
}

OpenShapes QuantizedLinear::InferOpen(Facts in) const {
  PinShapes(in, {kWeights, kWeightScales, kWeightZeros});
  return std::visit([&](const auto& op) { return op.InferOpen(in); }, product);
}

}  // namespace infer::op
