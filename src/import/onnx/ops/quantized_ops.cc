// Quantised ops. The usual forms become ops that have fast kernels, and the rest are computed
// exactly in wider types.

#include "import/onnx/ops/quantized_ops.h"

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/onnx/ops/nibbles.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/window_ops.h"
#include "ops/product/quantized.h"

namespace infer::onnx {
namespace {

// A scale or zero point, shaped to broadcast against x: one value, one for each entry of an axis,
// or one for each block along it.
Expr SpreadOver(Expr parameter, Expr x, int64_t axis, int64_t block = 0) {
  const Fact fact = parameter.fact();
  if (fact.is_static() && fact.count() == 1) return AsScalar(parameter);
  if (block > 0) {
    return Gather(parameter, Iota(DimOf(x, axis)) / IntConstant(x.builder(), block), axis);
  }
  return RankOf(parameter) == 1 ? AlongAxis(parameter, x, axis) : parameter;
}

bool IsOneValue(Expr x) { return x.fact().is_static() && x.fact().count() == 1; }

// The zero point, or zeros shaped as the scale is.
Expr ZeroPointOr(Expr zero_point, Expr scale, ElementType type) {
  if (zero_point)
    return IsOneValue(zero_point) ? Expand(AsScalar(zero_point), ShapeOf(scale)) : zero_point;
  return Expand(ScalarConstant(scale.builder(), type, 0), ShapeOf(scale));
}

// Whether op::Quantize or op::Dequantize takes these parameters for integers of `type`.
bool IsUsual(ElementType type, Expr scale, Expr zero_point, bool by_axis) {
  const auto fits = [&](Expr parameter) {
    return IsOneValue(parameter) || (by_axis && !IsOneValue(scale) &&
                                     parameter.fact().is_static() && parameter.fact().rank() == 1);
  };
  return op::IsByte(type) && scale.type() == ElementType::kF32 && fits(scale) &&
         (!zero_point || (zero_point.type() == type && fits(zero_point)));
}

Expr DequantizeWith(const Site& site, int first, int64_t axis, int64_t block) {
  const Expr q = site.In(first);
  Expr scale = site.In(first + 1);
  const Expr zero_point = site.Optional(first + 2);
  if (block == 0 && IsUsual(q.type(), scale, zero_point, q.fact().is_constant())) {
    if (IsOneValue(scale)) scale = AsScalar(scale);
    return site.Emit(op::Dequantize{axis}, {q, scale, ZeroPointOr(zero_point, scale, q.type())});
  }
  const auto spread = [&](Expr parameter) {
    return Cast(SpreadOver(parameter, q, axis, block), ElementType::kF32);
  };
  const Expr x = Cast(q, ElementType::kF32);
  return (zero_point ? x - spread(zero_point) : x) * spread(scale);
}

Expr Saturate(Expr x, ElementType type) {
  if (!IsInteger(type) || SizeOf(type) > 2) {
    return Refuse(x.builder(), Unsupported("quantising to ", type, " is not supported"));
  }
  const auto range = static_cast<float>(1 << (8 * SizeOf(type)));
  const float low = IsUnsigned(type) ? 0 : -range / 2;
  return Cast(Unary(op::UnaryKind::kClamp, x, low, low + range - 1), type);
}

Expr Requantize(Expr scaled, Expr zero_point, ElementType type) {
  const Expr rounded = Unary(op::UnaryKind::kRound, Widen(scaled));
  return Saturate(zero_point ? rounded + Cast(zero_point, rounded.type()) : rounded, type);
}

Expr QuantizeByScalars(Expr x, Expr scale, Expr zero_point, ElementType type) {
  scale = AsScalar(scale);
  return Emit(x.builder(), op::Quantize{}, {x, scale, ZeroPointOr(zero_point, scale, type)});
}

Expr ImportQuantizeLinear(Site& site) {
  const Expr x = site.In(0);
  const Expr scale = site.In(1);
  const Expr zero_point = site.Optional(2);
  // Until opset 23 named the scale's own type, ONNX Runtime divided in f32.
  const ElementType usual = (site.opset() < 23 ? Widen(scale) : scale).type();
  const ElementType precision = site.Type("precision", IsFloat(usual) ? usual : ElementType::kF64);
  const ElementType type =
      site.Type("output_dtype", zero_point ? zero_point.type() : ElementType::kU8);
  const int64_t axis = site.Axis("axis", 1);
  const int64_t block = site.Int("block_size", 0);
  if (precision == ElementType::kF32 && IsUsual(type, scale, zero_point, false)) {
    return QuantizeByScalars(Cast(x, precision), scale, zero_point, type);
  }
  const auto spread = [&](Expr parameter) { return SpreadOver(parameter, x, axis, block); };
  // Arithmetic on halves would keep the digits that this quotient is meant to lose.
  const Expr quotient = Widen(Cast(x, precision)) / Widen(Cast(spread(scale), precision));
  return Requantize(Cast(quotient, precision), zero_point ? spread(zero_point) : Expr(), type);
}

Expr ImportDequantizeLinear(Site& site) {
  if (site.AnyIn(0).form == Value::Form::kNibbles) return DequantizeNibbles(site);
  return Cast(DequantizeWith(site, 0, site.Axis("axis", 1), site.Int("block_size", 0)),
              site.Type("output_dtype", site.In(1).type()));
}

Expr ImportDynamicQuantizeLinear(Site& site) {
  const Expr x = site.In(0);
  const Expr low = Min(site.Emit(op::Reduce{op::ReduceKind::kMin}, {x}), 0);
  const Expr range = Max(site.Emit(op::Reduce{op::ReduceKind::kMax}, {x}), 0) - low;
  const Expr scale = Where(Not(Equal(range, 0)), range / 255, 1);
  const Expr zero_point = Requantize(low * -1 / scale, {}, ElementType::kU8);
  return site.SetAll(Exprs{site.Emit(op::Quantize{}, {x, scale, zero_point}), scale, zero_point});
}

// Input `index` minus its zero point, if it has one.
Expr Centred(const Site& site, int index, int zero_point, int64_t axis) {
  const Expr x = Cast(site.In(index), ElementType::kI32);
  return site.Optional(zero_point)
             ? x - Cast(SpreadOver(site.In(zero_point), x, axis), ElementType::kI32)
             : x;
}

// The inputs of both QLinear ops are a, b and y, each with a scale and a zero point.
Expr FinishQLinear(const Site& site, Expr sums, int64_t a_axis, int64_t b_axis) {
  const auto scale = [&](int index, int64_t axis) {
    return SpreadOver(Widen(site.In(index)), sums, axis);
  };
  const Expr factor = scale(1, a_axis) * scale(4, b_axis) / scale(6, a_axis);
  return Requantize(Cast(sums, ElementType::kF64) * Cast(factor, ElementType::kF64),
                    SpreadOver(site.In(7), sums, a_axis), site.In(7).type());
}

// Whether the op is to be written between Dequantize and Quantize, where a pass will find it.
bool HasUsualOperands(const Site& site) {
  const auto usual = [&](int scale, ElementType type, bool by_axis) {
    return IsUsual(type, site.In(scale), site.In(scale + 1), by_axis) &&
           site.In(scale).fact().is_constant() && site.In(scale + 1).fact().is_constant();
  };
  return site.In(3).fact().is_constant() && usual(1, site.In(0).type(), false) &&
         usual(4, site.In(3).type(), true) && usual(6, site.In(7).type(), false);
}

// The sums of ConvInteger or MatMulInteger by constant weights, or nothing if they are unusual.
Expr QuantizedSums(const Site& site, const op::LinearProduct& product, Expr x) {
  const Expr weights = site.In(1);
  if (!op::QuantizedLinear::Suits(product, weights.fact())) return {};
  const Expr one = ScalarConstant(site.builder(), ElementType::kF32, 1);
  const Expr ones = Expand(one, DimOf(weights, op::QuantizedLinear::ChannelAxis(product)));
  if (!IsUsual(x.type(), one, site.Optional(2), false) ||
      !IsUsual(weights.type(), ones, site.Optional(3), true))
    return {};
  const Expr zeros = ZeroPointOr(site.Optional(3), ones, weights.type());
  if (!zeros.fact().is_constant()) return {};
  return site.Emit(
      op::QuantizedLinear{.product = product, .to = ElementType::kI32},
      {x, weights, {}, {}, one, ZeroPointOr(site.Optional(2), one, x.type()), ones, zeros});
}

Expr ImportMatMulInteger(Site& site) {
  const Expr sums = QuantizedSums(site, op::MatMul(), site.In(0));
  return sums ? sums : MatMul(Centred(site, 0, 2, -2), Centred(site, 1, 3, -1));
}

Expr ImportConvInteger(Site& site) {
  const op::Conv conv = {WindowOf(site, site.In(1)), site.Int("group", 1)};
  const int rank = conv.window.size.rank() + 2;
  const Expr sums = QuantizedSums(site, conv, ChannelsLast(site.In(0), rank));
  return sums ? ChannelsFirst(sums, rank)
              : ConvolveAs(site, Centred(site, 0, 2, 1), Centred(site, 1, 3, 0), {});
}

Expr ImportQLinearMatMul(Site& site) {
  if (HasUsualOperands(site) && site.In(3).fact().rank() == 2) {
    return QuantizeAsInputs(site, MatMul(DequantizeInput(site, 0), DequantizeInput(site, 3)), 6,
                            site.In(7).type());
  }
  return FinishQLinear(site, MatMul(Centred(site, 0, 2, -2), Centred(site, 3, 5, -1)), -2, -1);
}

Expr ImportQLinearConv(Site& site) {
  if (HasUsualOperands(site)) {
    const Expr bias =
        site.Optional(8) ? Cast(site.In(8), ElementType::kF32) * (site.In(1) * site.In(4)) : Expr();
    return QuantizeAsInputs(
        site, ConvolveAs(site, DequantizeInput(site, 0), DequantizeInput(site, 3, 0), bias), 6,
        site.In(7).type());
  }
  const Expr sums =
      ConvolveAs(site, Centred(site, 0, 2, 1), Centred(site, 3, 5, 0), site.Optional(8));
  return FinishQLinear(site, sums, 1, 1);
}

constexpr OpEntry kQuantizedOps[] = {
    {"ConvInteger", ImportConvInteger},
    {"DequantizeLinear", ImportDequantizeLinear},
    {"DynamicQuantizeLinear", ImportDynamicQuantizeLinear},
    {"MatMulInteger", ImportMatMulInteger},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
    {"QuantizeLinear", ImportQuantizeLinear},
};

}  // namespace

Expr DequantizeInput(const Site& site, int first, int64_t axis) {
  return DequantizeWith(site, first, axis, 0);
}

Expr QuantizeAsInputs(const Site& site, Expr x, int scale, ElementType usual) {
  return QuantizeByScalars(x, site.In(scale), site.Optional(scale + 1), usual);
}

Expr ScaledProduct(const Site& site, const ScaledIntegers& a, const ScaledIntegers& b) {
  const Expr sums = site.TranslateAs("MatMulInteger", kContribOpset,
                                     {a.integers, b.integers, a.zero_point, b.zero_point});
  const auto factor = [](Expr scale) { return Widen(IsOneValue(scale) ? AsScalar(scale) : scale); };
  return Cast(sums, ElementType::kF32) * (factor(a.scale) * factor(b.scale));
}

OpEntries QuantizedOps() { return kQuantizedOps; }

}  // namespace infer::onnx
