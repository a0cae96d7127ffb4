#include "ops/product/block_codes.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

const std::array<float, 16>& LevelsOf(Codebook book) {
  static constexpr std::array<float, 16> kFp4 = {
      0,     1.0F / 192,  2.0F / 3,  1,  1.0F / 3,  0.5F,  1.0F / 6,  0.25F,
      -0.0F, -1.0F / 192, -2.0F / 3, -1, -1.0F / 3, -0.5F, -1.0F / 6, -0.25F};
  // Quantiles of the normal distribution (Dettmers et al., "QLoRA", appendix E).
  static constexpr std::array<float, 16> kNf4 = {-1,
                                                 -0.6961928009986877F,
                                                 -0.5250730514526367F,
                                                 -0.39491748809814453F,
                                                 -0.28444138169288635F,
                                                 -0.18477343022823334F,
                                                 -0.09105003625154495F,
                                                 0,
                                                 0.07958029955625534F,
                                                 0.16093020141124725F,
                                                 0.24611230194568634F,
                                                 0.33791524171829224F,
                                                 0.44070982933044434F,
                                                 0.5626170039176941F,
                                                 0.7229568362236023F,
                                                 1};
  return book == Codebook::kFp4 ? kFp4 : kNf4;
}

Inferred BlockDequantize::Infer(Facts in) const {
  if (bits != 4 && (book != Codebook::kIntegers || (bits != 2 && bits != 8)))
    return Unsupported("codes of ", bits, " bits are not supported");
  if (block < 1 || block > kMaxElements || length < 0 || length > kMaxElements)
    return Invalid("there are no blocks of ", block, " in a row of ", length);
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kU8, "the codes"));
  INFER_RETURN_IF_ERROR(CheckFloat(in[1], "the scales"));
  if (!in[0].ranked) return One(Fact::Unranked(ElementType::kF32));
  if (in[0].rank() == 0) return Invalid("the codes have no axis");
  const auto ending = [&](int64_t last) {
    Shape shape = in[0].shape;
    shape.back() = last;
    return shape;
  };
  INFER_RETURN_IF_ERROR(CheckShape(in[0], ending(code_bytes()), "the codes"));
  INFER_RETURN_IF_ERROR(CheckShape(in[1], ending(blocks()), "the scales"));
  if (in.has(2)) {
    const bool packed = in[2].type == ElementType::kU8;
    if (!packed) INFER_RETURN_IF_ERROR(CheckFloat(in[2], "the zero points"));
    INFER_RETURN_IF_ERROR(
        CheckShape(in[2], ending(packed ? zero_bytes() : blocks()), "the zero points"));
  }
  return One(Fact::Of(ElementType::kF32, ending(length)));
}

OpenShapes BlockDequantize::InferOpen(Facts in) const {
  Dims dims = in[0].dims();
  for (int i = 0; i < in.size(); ++i) {
    dims.back() = in[i].dims().back().Pin();
    AssumeShape(in, i, dims);
  }
  dims.back() = length;
  return {dims};
}

float BlockDequantize::ZeroAt(ElementType type, const void* zeros, int64_t row,
                              int64_t index) const {
  if (zeros == nullptr)
    return book == Codebook::kIntegers ? static_cast<float>(1 << (bits - 1)) : 0;
  if (type != ElementType::kU8)
    return static_cast<float>(LoadReal(type, zeros, row * blocks() + index));
  return static_cast<float>(CodeAt(static_cast<const uint8_t*>(zeros) + row * zero_bytes(), index));
}

}  // namespace infer::op
