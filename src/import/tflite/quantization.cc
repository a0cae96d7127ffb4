#include "import/tflite/quantization.h"

#include <algorithm>
#include <cmath>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "ops/product/block_codes.h"
#include "ops/product/quantized.h"

namespace infer::tflite {
namespace {

using op::UnaryKind;

std::pair<float, float> RangeOf(ElementType type, int bits) {
  switch (type) {
    case ElementType::kI8:
      return {-(1 << (bits - 1)), (1 << (bits - 1)) - 1};
    case ElementType::kU8:
      return {0, (1 << bits) - 1};
    case ElementType::kI16:
      return {-32768, 32767};
    case ElementType::kU16:
      return {0, 65535};
    default:
      return {-2147483648.0F, 2147483520.0F};
  }
}

Expr ZerosOf(const Grid& q, Builder& b, ElementType type) {
  return Cast(q.zeros.size() == 1 ? IntConstant(b, q.zeros[0]) : IntsConstant(b, q.zeros), type);
}

Expr Spread(const Grid& q, Expr values, Expr x) {
  return q.scales.size() == 1 ? values : AlongAxis(values, x, q.axis);
}

}  // namespace

absl::StatusOr<Grid> Grid::Of(const fb::Tensor& tensor, bool even_if_wide) {
  const fb::Quantization* given = tensor.quantization();
  const ElementType type = ElementTypeFor(tensor.type()).value_or(ElementType::kF32);
  if (given == nullptr || IsFloat(type) || IsString(type) || type == ElementType::kBool ||
      (SizeOf(type) > 2 && !even_if_wide))
    return Grid();
  if (given->details_type() != fb::QuantizationDetails_NONE)
    return Unsupported("the tensor '", TextOf(tensor.name()),
                       "' has a kind of quantisation that is not supported here");
  if (SizeOf(given->scale()) == 0) return Grid();
  Grid q = {{given->scale()->begin(), given->scale()->end()},
            ListOf(given->zero_point()),
            given->axis(),
            NarrowBitsOf(tensor.type())};
  // Old converters write a scale of 0 for plain integers.
  if (q.scales == std::vector{0.0F}) return Grid();
  if (q.zeros.size() <= 1)
    q.zeros.resize(q.scales.size(), q.zeros.empty() ? 0 : int64_t{q.zeros[0]});
  const Ints shape = ListOf(tensor.shape());
  if (q.scales.size() == 1 || shape.size() == 1) q.axis = 0;
  const auto [lowest, highest] = RangeOf(type, 8);
  const auto fits = [&, least = lowest, most = highest](int64_t zero) {
    return static_cast<float>(zero) >= least && static_cast<float>(zero) <= most;
  };
  if (q.zeros.size() != q.scales.size() || !std::ranges::all_of(q.zeros, fits) ||
      !std::ranges::all_of(q.scales,
                           [](float scale) { return std::isfinite(scale) && scale >= 0; }) ||
      (q.scales.size() > 1 &&
       (q.axis < 0 || q.axis >= shape.rank() || shape[q.axis] != std::ssize(q.scales))))
    return Invalid("the scales or zero points of the tensor '", TextOf(tensor.name()),
                   "' do not suit ", type, shape);
  return q;
}

Expr Grid::ScalesIn(Builder& builder) const {
  return {builder, builder.Constant(Tensor::Copy(
                       scales, scales.size() == 1 ? Shape() : Shape{std::ssize(scales)}))};
}

Expr Grid::Reals(Expr integers) const {
  if (!*this || !integers) return integers;
  Builder& b = integers.builder();
  if (op::IsByte(integers.type()))
    return Emit(b, op::Dequantize{axis},
                {integers, ScalesIn(b), ZerosOf(*this, b, integers.type())});
  Expr reals = Cast(integers, ElementType::kF32);
  if (std::ranges::count(zeros, 0) < zeros.rank())
    reals = reals - Spread(*this, ZerosOf(*this, b, ElementType::kF32), reals);
  return reals * Spread(*this, ScalesIn(b), reals);
}

Expr Grid::Integers(Expr reals, ElementType type) const {
  if (!*this || !reals) return reals;
  Builder& b = reals.builder();
  if (op::IsByte(type) && scales.size() == 1 && bits == 8)
    return Emit(b, op::Quantize{}, {reals, ScalesIn(b), ZerosOf(*this, b, type)});
  const auto [lowest, highest] = RangeOf(type, bits);
  const Expr steps = Unary(UnaryKind::kRound, reals / Spread(*this, ScalesIn(b), reals)) +
                     Spread(*this, ZerosOf(*this, b, ElementType::kF32), reals);
  return Cast(Unary(UnaryKind::kClamp, steps, lowest, highest), type);
}

Expr BlockReals(Expr integers, int bits, int64_t block, Expr scales, Expr zeros) {
  Builder& b = integers.builder();
  const Tensor codes = integers.fact().value;
  const int64_t length = integers.fact().dim(-1);
  if (!codes || !op::IsByte(codes.type()) || block < 1 || length < 1 || length % block != 0 ||
      block * bits % 8 != 0)
    return Refuse(
        b, Invalid("blocks of ", block, " do not suit the constant ", ToString(integers.fact())));
  Shape shape = codes.shape();
  shape.back() = length * bits / 8;
  absl::StatusOr<Tensor> packed = b.budget().Allocate(ElementType::kU8, shape);
  if (!packed.ok()) return Refuse(b, packed.status());
  // The op's codes are unsigned, and centred on half their range.
  const int centre = codes.type() == ElementType::kI8 ? 1 << (bits - 1) : 0;
  const std::span<uint8_t> out = packed->mutable_values<uint8_t>();
  std::ranges::fill(out, 0);
  for (size_t i = 0; i < codes.size(); ++i)
    out[i * bits / 8] |=
        ((static_cast<const uint8_t*>(codes.data())[i] + centre) & ((1 << bits) - 1))
        << (i * bits % 8);
  shape.back() = length / block;
  const auto by_block = [&](Expr values) {
    return Reshape(Cast(Reshape(values, Shape{Count(shape)}), ElementType::kF32), shape);
  };
  scales = by_block(scales);
  if (zeros || centre == 0) zeros = (zeros ? by_block(zeros) : scales * 0) + centre;
  return Emit(b, op::BlockDequantize{bits, block, length},
              {{b, b.Constant(packed)}, scales, zeros});
}

RoundedRows RoundedRows::Of(Expr x) {
  Ints axes;
  for (int axis = 1; axis < RankOf(x); ++axis) axes.push_back(axis);
  const Expr lowest = Min(Reduce(op::ReduceKind::kMin, x, axes, true), 0);
  const Expr range = Max(Reduce(op::ReduceKind::kMax, x, axes, true), 0) - lowest;
  const Expr scale = Where(Less(1e-30, range), range / 255, 1);
  return {x, scale, Unary(UnaryKind::kRound, lowest / scale * -1 - 128)};
}

Expr RoundedRows::Steps() const {
  return Unary(UnaryKind::kClamp, Unary(UnaryKind::kRound, x / scale) + zero, -128, 127);
}

Expr RoundedRows::Reals() const {
  if (x.fact().dim(0) != 1) return (Steps() - zero) * scale;
  const Expr one_scale = AsScalar(scale);
  const Expr one_zero = Cast(AsScalar(zero), ElementType::kI8);
  const Expr integers = Emit(x.builder(), op::Quantize{}, {x, one_scale, one_zero});
  return Emit(x.builder(), op::Dequantize{}, {integers, one_scale, one_zero});
}

}  // namespace infer::tflite
