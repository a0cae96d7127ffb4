// Quantised ops, computed exactly in wider types.

#include <algorithm>
#include <bit>

#include "base/elements.h"
#include "base/errors.h"
#include "import/onnx/idioms.h"
#include "import/onnx/op_table.h"
#include "import/onnx/site.h"
#include "import/onnx/window_ops.h"

namespace infer::onnx {
namespace {

// A scale or zero point, shaped to broadcast against x: one value, one for each entry of an axis,
// or one for each block along it.
Expr SpreadOver(const Site& site, Expr parameter, Expr x, int64_t axis, int64_t block = 0) {
  const Fact fact = parameter.fact();
  if (fact.is_static() && fact.count() == 1) return AsScalar(parameter);
  if (block > 0) {
    return Gather(parameter, Iota(DimOf(x, axis)) / IntConstant(x.builder(), block), axis);
  }
  return site.RankOf(parameter) == 1 ? AlongAxis(parameter, x, axis) : parameter;
}

Expr ParameterOf(const Site& site, int index) {
  return SpreadOver(site, site.In(index), site.In(0), site.Axis("axis", 1),
                    site.Int("block_size", 0));
}

Expr Saturate(Expr x, ElementType type) {
  if (!IsInteger(type) || SizeOf(type) > 2) {
    return {x.builder(),
            x.builder().Fail(Unsupported("quantising to ", type, " is not supported"))};
  }
  const auto range = static_cast<float>(1 << (8 * SizeOf(type)));
  const float low = IsUnsigned(type) ? 0 : -range / 2;
  return Cast(Unary(op::UnaryKind::kClamp, x, low, low + range - 1), type);
}

Expr Requantize(Expr scaled, Expr zero_point, ElementType type) {
  const Expr rounded = Unary(op::UnaryKind::kRound, Widen(scaled));
  return Saturate(zero_point ? rounded + Cast(zero_point, rounded.type()) : rounded, type);
}

Expr ImportQuantizeLinear(Site& site) {
  const Expr scale = ParameterOf(site, 1);
  const ElementType precision =
      site.Type("precision", IsFloat(scale.type()) ? scale.type() : ElementType::kF64);
  const Expr zero_point = site.Optional(2) ? ParameterOf(site, 2) : Expr();
  return Requantize(Cast(site.In(0), precision) / Cast(scale, precision), zero_point,
                    site.Type("output_dtype", zero_point ? zero_point.type() : ElementType::kU8));
}

Expr ImportDequantizeLinear(Site& site) {
  const Expr scale = ParameterOf(site, 1);
  Expr x = Cast(site.In(0), ElementType::kF32);
  if (site.Optional(2)) x = x - Cast(ParameterOf(site, 2), ElementType::kF32);
  return Cast(x * Cast(scale, ElementType::kF32), site.Type("output_dtype", scale.type()));
}

Expr ImportDynamicQuantizeLinear(Site& site) {
  const Expr x = site.In(0);
  const Expr low = Min(site.Emit(op::Reduce{op::ReduceKind::kMin}, {x}), 0);
  const Expr range = Max(site.Emit(op::Reduce{op::ReduceKind::kMax}, {x}), 0) - low;
  const Expr scale = Where(Not(Equal(range, 0)), range / 255, 1);
  const Expr zero_point = Requantize(low * -1 / scale, {}, ElementType::kU8);
  return site.SetAll(Exprs{Requantize(x / scale, zero_point, ElementType::kU8), scale, zero_point});
}

// Input `index` minus its zero point, if it has one.
Expr Centred(const Site& site, int index, int zero_point, int64_t axis) {
  const Expr x = Cast(site.In(index), ElementType::kI32);
  return site.Optional(zero_point)
             ? x - Cast(SpreadOver(site, site.In(zero_point), x, axis), ElementType::kI32)
             : x;
}

// The inputs of both QLinear ops are a, b and y, each with a scale and a zero point.
Expr FinishQLinear(const Site& site, Expr sums, int64_t a_axis, int64_t b_axis) {
  const auto scale = [&](int index, int64_t axis) {
    return SpreadOver(site, Widen(site.In(index)), sums, axis);
  };
  const Expr factor = scale(1, a_axis) * scale(4, b_axis) / scale(6, a_axis);
  return Requantize(Cast(sums, ElementType::kF64) * Cast(factor, ElementType::kF64),
                    SpreadOver(site, site.In(7), sums, a_axis), site.In(7).type());
}

Expr ImportQLinearMatMul(Site& site) {
  return FinishQLinear(site, MatMul(Centred(site, 0, 2, -2), Centred(site, 3, 5, -1)), -2, -1);
}

Expr ImportQLinearConv(Site& site) {
  const Expr sums =
      ConvolveAs(site, Centred(site, 0, 2, 1), Centred(site, 3, 5, 0), site.Optional(8));
  return FinishQLinear(site, sums, 1, 1);
}

// Whole numbers along the middle axis of [outer, length, inner], read as `count` digits each.
struct Digits {
  int64_t radix;
  int64_t count;

  Expr Weights(Builder& builder) const {
    Ints weights = {1};
    while (weights.rank() < count) weights.push_back(weights.back() * radix);
    return Unsqueeze(IntsConstant(builder, weights), {1});
  }

  Expr Join(Expr x) const {
    const auto size = static_cast<double>(count);
    const Expr length = (DimOf(x, 1) + (size - 1)) / size;
    const Expr whole = PadAxis(x, 1, 0, length * size - DimOf(x, 1));
    const Expr digits = ReshapeTo(whole, {DimOf(x, 0), length, count, DimOf(x, 2)});
    return Reduce(op::ReduceKind::kSum, digits * Weights(x.builder()), {2}, false);
  }

  Expr Split(Expr x) const {
    const Expr digits =
        Mod(Unsqueeze(x, {2}) / Weights(x.builder()), IntConstant(x.builder(), radix));
    return ReshapeTo(digits, {DimOf(x, 0), CountOf(digits, 1, 3), DimOf(x, 2)});
  }
};

Expr ImportPacking(const Site& site, bool unpack) {
  const Expr x = site.In(0);
  const int64_t axis = site.Axis("axis", -1);
  const Digits codes = site.Has("bits")
                           ? Digits{int64_t{1} << std::min<int64_t>(site.Positive("bits"), 9), 1}
                           : Digits{site.Positive("radix"), site.Positive("group_size")};
  if (codes.radix < 2 || codes.radix > 256) return site.Fail(Invalid("a code takes 1 to 8 bits"));
  absl::StatusOr<int64_t> values = 1;
  for (int64_t i = 0; values.ok() && i < codes.count; ++i)
    values = CheckedMul(*values, codes.radix);
  if (!values.ok()) return site.Fail(values.status());
  const Digits group = {2,
                        static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(*values - 1)))};
  const ElementType stored = unpack ? x.type() : site.Type("output_type", ElementType::kU8);
  if (stored != ElementType::kU8 && stored != ElementType::kU32)
    return site.Fail(Invalid("words are u8 or u32, not ", stored));
  const Digits word = {2, stored == ElementType::kU8 ? 8 : 32};

  Expr y = AroundAxis(Cast(x, ElementType::kI64), axis);
  y = unpack ? Slice(codes.Split(group.Join(word.Split(y))), 1, IntsConstant(site.builder(), {0}),
                     AsSize(site.In(1)))
             : word.Join(group.Split(codes.Join(y)));
  return Cast(ReshapeTo(y, {DimsOf(x, 0, axis), DimOf(y, 1), DimsAfter(x, axis)}),
              unpack ? ElementType::kU8 : stored);
}

constexpr OpEntry kQuantizedOps[] = {
    {"ConvInteger",
     [](Site& site) {
       return ConvolveAs(site, Centred(site, 0, 2, 1), Centred(site, 1, 3, 0), {});
     }},
    {"DequantizeLinear", ImportDequantizeLinear},
    {"DynamicQuantizeLinear", ImportDynamicQuantizeLinear},
    {"MatMulInteger",
     [](Site& site) { return MatMul(Centred(site, 0, 2, -2), Centred(site, 1, 3, -1)); }},
    {"Pack", [](Site& site) { return ImportPacking(site, false); }},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
    {"QuantizeLinear", ImportQuantizeLinear},
    {"Unpack", [](Site& site) { return ImportPacking(site, true); }},
};

}  // namespace

OpEntries QuantizedOps() { return kQuantizedOps; }

}  // namespace infer::onnx
