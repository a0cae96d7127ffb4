#include "import/kit/dims.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"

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

int64_t BoundedAxis(Builder& builder, int64_t axis, std::string_view name) {
  const int64_t most = builder.budget().limits().max_rank;
  if (axis >= -most && axis <= most) return axis;
  builder.Fail(Invalid("'", name, "' is ", axis, ", which is out of range for any rank"));
  return 0;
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

Expr IndexVector(Expr x) {
  const Expr wide = Cast(x, ElementType::kI64);
  return x.fact().rank() == 1 ? wide : Reshape(wide, Shape{-1});
}

Expr FilledLike(Expr x, ElementType type, double value) {
  return Expand(ScalarConstant(x.builder(), type, value), ShapeOf(x));
}

}  // namespace infer
