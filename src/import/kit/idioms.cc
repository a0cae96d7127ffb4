#include "import/kit/idioms.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "ops/checks.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/reshape.h"
#include "ops/selection.h"

namespace infer {
namespace {

Expr IntRange(Expr start, Expr limit) {
  Builder& builder = limit.builder();
  return Emit(builder, op::Range{}, {start, limit, IntConstant(builder, 1)});
}

}  // namespace

Expr JoinDims(Builder& builder, std::initializer_list<DimsPart> parts) {
  Exprs vectors;
  for (const DimsPart& part : parts) {
    vectors.push_back(part.is_number ? IntsConstant(builder, {part.number}) : part.dims);
  }
  if (vectors.empty()) return IntsConstant(builder, {});
  return vectors.size() == 1 ? vectors[0] : Concat(vectors, 0);
}

Expr ReshapeTo(Expr x, std::initializer_list<DimsPart> parts) {
  return Reshape(x, JoinDims(x.builder(), parts));
}

Expr DimsOf(Expr x, int64_t begin, int64_t end) {
  const Fact fact = x.fact();
  const auto place = [rank = int64_t{fact.rank()}](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  Ints dims;
  for (int64_t axis = place(begin); axis < place(end); ++axis) dims.push_back(fact.shape[axis]);
  if (fact.ranked && std::ranges::count(dims, kUnknownDim) == 0) {
    return IntsConstant(x.builder(), dims);
  }
  return begin == 0 && end == kToTheEnd ? ShapeOf(x) : Slice(ShapeOf(x), 0, begin, end);
}

Expr DimsAfter(Expr x, int64_t axis) { return DimsOf(x, axis == -1 ? kToTheEnd : axis + 1); }

Expr CountOf(Expr x, int64_t begin, int64_t end) {
  return Reduce(op::ReduceKind::kProduct, DimsOf(x, begin, end), {0}, true);
}

Expr AxesFrom(Expr x, int64_t first) {
  Builder& builder = x.builder();
  return IntRange(IntConstant(builder, first),
                  first < 0 ? IntConstant(builder, 0) : DimOf(ShapeOf(x), 0));
}

Expr FlattenAt(Expr x, int64_t axis) {
  const Expr columns = CountOf(x, axis);
  const Tensor known = columns.fact().value;
  // A constant shape lets the passes see through the Reshape when the batch is unknown.
  if (known && known.values<int64_t>()[0] > 0) return ReshapeTo(x, {-1, columns});
  if (axis != 1) return ReshapeTo(x, {CountOf(x, 0, axis), columns});
  return Emit(x.builder(), op::Reshape{.zero_keeps_dim = true},
              {x, IntsConstant(x.builder(), {0, -1})});
}

Expr AroundAxis(Expr x, int64_t axis) {
  const Expr inner = Reduce(op::ReduceKind::kProduct, DimsAfter(x, axis), {0}, true);
  return ReshapeTo(x, {CountOf(x, 0, axis), DimOf(x, axis), inner});
}

Expr AsScalar(Expr x) { return x.fact().ranked && x.fact().rank() == 0 ? x : Reshape(x, Shape{}); }

Expr AsSize(Expr x) { return Reshape(Cast(x, ElementType::kI64), Shape{1}); }

Expr Iota(Expr count) { return IntRange(IntConstant(count.builder(), 0), count); }

Expr AlongAxis(Expr vector, Expr x, int64_t axis) {
  const Expr from_one = AxesFrom(x, axis) - static_cast<double>(axis);
  return Emit(x.builder(), op::Unsqueeze{}, {vector, Slice(from_one, 0, 1, kToTheEnd)});
}

Expr Fill(Expr scalar, std::initializer_list<DimsPart> shape) {
  return Expand(scalar, JoinDims(scalar.builder(), shape));
}

Expr Reverse(Expr x, int64_t axis) { return Slice(x, axis, -1, -kToTheEnd, -1); }

Expr Pick(Expr x, int64_t axis, int64_t index) {
  return Squeeze(Slice(x, axis, index, index == -1 ? kToTheEnd : index + 1), {axis});
}

Expr PadAxis(Expr x, int64_t axis, DimsPart before, DimsPart after) {
  Builder& builder = x.builder();
  return Emit(builder, op::Pad{},
              {x, JoinDims(builder, {before, after}), {}, IntsConstant(builder, {axis})});
}

Expr FindNonZero(Expr x) {
  const Exprs padded = EmitAll(x.builder(), op::NonZero{}, {x}, 2);
  return Slice(padded[0], 0, IntsConstant(x.builder(), {0}), padded[1]);
}

Expr ChannelsLast(Expr x, int rank) {
  return Transpose(x, ChannelsLastPermutation(std::max(rank, 2)));
}

Expr ChannelsFirst(Expr x, int rank) {
  return Transpose(x, ChannelsFirstPermutation(std::max(rank, 2)));
}

Expr Widen(Expr x) {
  const ElementType type = x.type();
  return type == ElementType::kF16 || type == ElementType::kBf16 ? Cast(x, ElementType::kF32) : x;
}

Expr ReduceOver(op::ReduceKind kind, Expr x, Expr axes, bool keep_dims) {
  return Emit(x.builder(), op::Reduce{kind, keep_dims}, {x, axes});
}

Expr Min(Expr a, Expr b) { return Binary(op::BinaryKind::kMin, a, b); }
Expr Max(Expr a, Expr b) { return Binary(op::BinaryKind::kMax, a, b); }
Expr Equal(Expr a, Expr b) { return Binary(op::BinaryKind::kEqual, a, b); }
Expr Less(Expr a, Expr b) { return Binary(op::BinaryKind::kLess, a, b); }
Expr LessOrEqual(Expr a, Expr b) { return Binary(op::BinaryKind::kLessOrEqual, a, b); }
Expr And(Expr a, Expr b) { return Binary(op::BinaryKind::kAnd, a, b); }
Expr Not(Expr x) { return Unary(op::UnaryKind::kNot, x); }
Expr Mod(Expr a, Expr b) { return Binary(op::BinaryKind::kMod, a, b); }

ValueIds IdsOf(const Exprs& values) {
  ValueIds ids;
  for (const Expr value : values) ids.push_back(value.id());
  return ids;
}

Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count) {
  Exprs values;
  for (size_t i = 0; i < count; ++i)
    values.emplace_back(builder, i < ids.size() ? ids[i] : kNoValue);
  return values;
}

Expr Refuse(Builder& builder, const absl::Status& error) { return {builder, builder.Fail(error)}; }

int RankOf(Expr x) {
  if (!x.fact().ranked) {
    x.builder().Fail(Unsupported("an operand's rank must be known when the model is loaded"));
  }
  return x.fact().rank();
}

Ints ConstantInts(Expr x, std::string_view what) {
  if (const Tensor value = x.fact().value) return IntsOf(value);
  x.builder().Fail(Unsupported(what, " must be constant"));
  return {};
}

Expr IndexVector(Expr x) {
  const Expr wide = Cast(x, ElementType::kI64);
  return x.fact().rank() == 1 ? wide : Reshape(wide, Shape{-1});
}

Expr Relu(Expr x) {
  return Unary(op::UnaryKind::kClamp, x, 0, std::numeric_limits<float>::infinity());
}
Expr Rsqrt(Expr x) { return Unary(op::UnaryKind::kReciprocal, Unary(op::UnaryKind::kSqrt, x)); }

Expr Softmax(Expr x, int64_t axis, bool log) {
  return Emit(x.builder(), op::Softmax{axis, log}, {x});
}

Expr Pad(Expr x, Expr pads, op::PadMode mode, Expr value, int64_t first_axis) {
  Builder& b = x.builder();
  Expr axes;
  if (first_axis != 0) axes = Iota(DimOf(pads, 0)) + static_cast<double>(first_axis);
  return Emit(b, op::Pad{mode}, {x, IndexVector(Transpose(pads, {1, 0})), value, axes});
}

Expr Stack(const Exprs& parts, int64_t axis) {
  Exprs raised;
  for (const Expr part : parts) raised.push_back(Unsqueeze(part, {axis}));
  return raised.size() == 1 ? raised.front() : Concat(raised, axis);
}

Exprs Unstack(Expr x, int64_t axis, int64_t count) {
  Builder& b = x.builder();
  if (!op::MayEqual(x.fact().dim(axis), count)) {
    b.Fail(Invalid("cannot take ", count, " slices from axis ", axis, " of ", x.fact().shape));
  }
  Exprs slices;
  for (int64_t i = 0; i < count && b.ok(); ++i) slices.push_back(Pick(x, axis, i));
  return slices;
}

Exprs SplitEvenly(Expr x, int64_t axis, int64_t count) {
  Builder& b = x.builder();
  if (count < 1 || std::max<int64_t>(x.fact().dim(axis), 0) % count != 0) {
    return {Refuse(b, Invalid("cannot split axis ", axis, " of ", x.fact().shape, " in ", count))};
  }
  const Expr size = DimOf(x, axis) / static_cast<double>(count);
  Exprs parts;
  for (double i = 0; std::ssize(parts) < count && b.ok(); ++i) {
    parts.push_back(Slice(x, axis, size * i, size * (i + 1)));
  }
  return parts;
}

Expr FilledLike(Expr x, ElementType type, double value) {
  return Expand(ScalarConstant(x.builder(), type, value), ShapeOf(x));
}

Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims) {
  const Expr flags = Cast(x, ElementType::kBool);
  const Expr count = ReduceOver(op::ReduceKind::kSum,
                                Cast(any ? flags : Not(flags), ElementType::kI32), axes, keep_dims);
  return any ? Less(0, count) : Equal(count, 0);
}

}  // namespace infer
