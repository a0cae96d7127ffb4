#ifndef INFER_SRC_OPS_PRODUCT_QUANTIZED_H_
#define INFER_SRC_OPS_PRODUCT_QUANTIZED_H_

#include <optional>
#include <variant>

#include "ops/convolution/convolution.h"
#include "ops/fields.h"
#include "ops/product/matmul.h"

namespace infer::op {

constexpr bool IsByte(ElementType type) {
  return type == ElementType::kU8 || type == ElementType::kI8;
}

// The reals (q - zero) * scale, for each q of u8 or i8.
struct Grid {
  ElementType type = ElementType::kU8;
  float scale = 1;
  int zero = 0;
  INFER_FIELDS(type, scale, zero)

  // The grid of these operands, if they are constant scalars and the scale is of an ordinary size.
  static std::optional<Grid> Of(const Fact& scale, const Fact& zero);
  // The same from their values at run time, unchecked.
  static Grid At(ElementType type, const void* scale, const void* zero);

  int lowest() const { return type == ElementType::kU8 ? 0 : -128; }
  int highest() const { return lowest() + 255; }
  bool operator==(const Grid&) const = default;
};

// (x, scale, zero): x / scale, rounded with halves to even, plus zero, saturated to zero's type. x
// is f32 and the others are scalars. NaN gives the lowest value.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";
  static constexpr Arity kArity = {3};

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (q, scale, zero): (q - zero) * scale, in f32. Both are scalars, or both vectors along `axis`.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  static constexpr Arity kArity = {3};
  int64_t axis = 0;
  INFER_FIELDS(axis)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

using LinearProduct = std::variant<MatMul, Conv>;

inline Op OpOf(const LinearProduct& product) {
  return std::visit([](const auto& op) { return Op(op); }, product);
}

// The product's rule for (x, weights, bias?, residual?) as if they were f32, with a result of type
// `to`.
Inferred InferAsReals(const LinearProduct& product, Facts in, ElementType to);

// (x, weights, bias?, residual?, x_scale, x_zero, weight_scales, weight_zeros): a Conv or a MatMul
// by constant u8 or i8 weights, summed exactly in i32. x has one scale and zero point, and the
// weights one for each output channel. An f32 x is quantised first.
//
// The sums are scaled, the f32 bias is added, and the fields below apply in their order.
struct QuantizedLinear {
  static constexpr std::string_view kName = "QuantizedLinear";
  static constexpr Arity kArity = {2, 8};
  enum Operand : uint8_t {
    kX,
    kWeights,
    kBias,
    kResidual,
    kXScale,
    kXZero,
    kWeightScales,
    kWeightZeros
  };

  LinearProduct product;               // With no activation.
  std::optional<Grid> first_rounding;  // To the nearest real on the grid.
  Grid residual_grid;                  // For a residual of u8 or i8, which is added here.
  Activation activation;
  std::optional<Grid> last_rounding;
  ElementType to = ElementType::kF32;  // f32, last_rounding's type, or i32 for the bare sums.
  INFER_FIELDS(product, first_rounding, residual_grid, activation, last_rounding, to)

  // Whether the op is defined for this product. A 3-D Conv stays one of reals, and so does a
  // depthwise one that multiplies its channels.
  static bool Suits(const LinearProduct& product, const Fact& weights);
  // The axis of the weights that gives the result's last one.
  static int ChannelAxis(const LinearProduct& product);

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_PRODUCT_QUANTIZED_H_
