#include "import/onnx/ops/nibbles.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/product/block_codes.h"

namespace infer::onnx {

Expr NibblesIn(const Site& site, int index) {
  const Value value = site.AnyIn(index);
  if (value.form == Value::Form::kNibbles) return value.parts->front();
  return site.Optional(index) ? site.Fail(Invalid("input ", index, " must be of 4-bit integers"))
                              : Expr();
}

Expr CodesOf(Expr nibbles, int64_t block) {
  Builder& builder = nibbles.builder();
  const Tensor from = nibbles.fact().value;
  if (!from || from.shape().empty() || from.size() == 0)
    return Refuse(builder, Invalid("the 4-bit weights have no rows"));
  Shape shape = from.shape();
  const int64_t length = shape.back();
  shape.back() = CeilDiv(RoundUp(length, block), 2);
  absl::StatusOr<Tensor> codes = builder.budget().Allocate(ElementType::kU8, shape);
  if (!codes.ok()) return Refuse(builder, codes.status());
  const int shift = from.type() == ElementType::kI8 ? 8 : 0;
  const auto* in = static_cast<const uint8_t*>(from.data());
  const std::span<uint8_t> out = codes->mutable_values<uint8_t>();
  std::ranges::fill(out, 0);
  for (size_t row = 0; row < out.size(); row += shape.back()) {
    for (int64_t i = 0; i < length; ++i) out[row + i / 2] |= ((*in++ + shift) & 15) << (i % 2 * 4);
  }
  return {builder, builder.Constant(codes)};
}

Expr ZerosFor(Expr nibbles, Expr zeros, Expr scales) {
  const bool is_signed = nibbles.type() == ElementType::kI8;
  if (zeros && zeros.type() != nibbles.type())
    return Refuse(zeros.builder(), Invalid("the zero points are of another type than the weights"));
  if (zeros) return CodesOf(zeros, 1);
  if (is_signed) return {};
  return Fill(ScalarConstant(scales.builder(), ElementType::kU8, 0),
              {DimsOf(scales, 0, -1), (DimOf(scales, -1) + 1) / 2});
}

Expr DequantizeNibbles(const Site& site) {
  const Expr weights = NibblesIn(site, 0);
  const Expr zeros = NibblesIn(site, 2);
  const int64_t block = site.Int("block_size", 0);
  // As bytes they have the same values.
  if (block <= 0 || weights.fact().rank() != 2 || weights.fact().count() == 0 ||
      site.In(1).fact().rank() != 2)
    return site.TranslateAs("DequantizeLinear", site.opset(), {weights, site.In(1), zeros});
  const int axis = site.AxisOf(weights, site.Axis("axis", 1));
  const auto turned = [&](Expr x) { return x && axis == 0 ? Transpose(x, {1, 0}) : x; };
  const op::BlockDequantize codes = {4, std::min(block, weights.fact().dim(axis)),
                                     weights.fact().dim(axis)};
  const Expr scales = turned(site.In(1));
  const Expr reals = site.Emit(codes, {CodesOf(turned(weights), codes.block), scales,
                                       ZerosFor(weights, turned(zeros), scales)});
  return Cast(turned(reals), site.Type("output_dtype", scales.type()));
}

}  // namespace infer::onnx
