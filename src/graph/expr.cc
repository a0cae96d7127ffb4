#include "graph/expr.h"

#include <limits>

#include "base/elements.h"
#include "base/permutation.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/product/matmul.h"
#include "ops/text/string_map.h"

namespace infer {
namespace {

Expr Apply(const Op& op, const Exprs& operands) {
  return Emit(operands.front().builder(), op, operands);
}

}  // namespace

Expr Emit(Builder& builder, const Op& op, const Exprs& operands) {
  return EmitAll(builder, op, operands).front();
}

Exprs EmitAll(Builder& builder, const Op& op, const Exprs& operands, size_t at_least) {
  ValueIds ids;
  for (const Expr operand : operands) ids.push_back(operand.id());
  Exprs results;
  for (const ValueId id : builder.EmitAll(op, ids, at_least)) results.emplace_back(builder, id);
  return results;
}

Expr ScalarConstant(Builder& builder, ElementType type, double value) {
  absl::StatusOr<Tensor> tensor = Tensor::Allocate(type, {});
  if (tensor.ok()) StoreReal(type, tensor->mutable_data(), 0, value);
  return {builder, builder.Constant(tensor)};
}

Expr ScalarLike(Expr x, double value) { return ScalarConstant(x.builder(), x.type(), value); }

Expr StringConstant(Builder& builder, std::string_view text) {
  return {builder, builder.Constant(Tensor::Scalar(text))};
}

Expr IntConstant(Builder& builder, int64_t value) {
  return {builder, builder.Constant(Tensor::Scalar(value))};
}

Expr IntsConstant(Builder& builder, const Ints& values) {
  return {builder, builder.Constant(Tensor::Copy(values, {values.size()}))};
}

Expr Unary(op::UnaryKind kind, Expr x, float alpha, float beta) {
  return Apply(op::Unary{{kind, alpha, beta}}, {x});
}

Expr Binary(op::BinaryKind kind, Expr a, Expr b) {
  if (kind == op::BinaryKind::kEqual && IsString(a.type()))
    return Apply(op::StringMap{op::text::Equal()}, {a, b});
  return Apply(op::Binary{kind}, {a, b});
}
Expr Select(Expr condition, Expr a, Expr b) {
  if (IsString(a.type())) return Apply(op::StringMap{op::text::Choose()}, {condition, a, b});
  return Apply(op::Select{}, {condition, a, b});
}
Expr Cast(Expr x, ElementType to) { return x.type() == to ? x : Apply(op::Cast{to}, {x}); }
Expr ShapeOf(Expr x) { return Apply(op::ShapeOf{}, {x}); }

Expr DimOf(Expr x, int64_t axis) {
  const int64_t dim = x.fact().dim(axis);
  if (dim != kUnknownDim) return IntsConstant(x.builder(), {dim});
  return Gather(ShapeOf(x), IntsConstant(x.builder(), {axis}));
}

Expr Reshape(Expr x, Expr shape) { return Apply(op::Reshape{}, {x, shape}); }
Expr Reshape(Expr x, const Shape& shape) { return Reshape(x, IntsConstant(x.builder(), shape)); }

Expr ReshapeToDims(Expr x, const Dims& dims) {
  Builder& builder = x.builder();
  const absl::StatusOr<Fact> list = Fact::OfElements(ElementType::kI64, {dims.size()}, dims);
  return Reshape(x,
                 Expr(builder, list.ok() ? builder.Constant(*list) : builder.Fail(list.status())));
}

Expr Squeeze(Expr x, const Ints& axes) {
  return axes.empty() ? x : Apply(op::Squeeze{}, {x, IntsConstant(x.builder(), axes)});
}

Expr Unsqueeze(Expr x, const Ints& axes) {
  return axes.empty() ? x : Apply(op::Unsqueeze{}, {x, IntsConstant(x.builder(), axes)});
}

Expr Transpose(Expr x, const Ints& perm) {
  const bool trivial = x.fact().ranked && perm == IdentityPermutation(x.fact().rank());
  return trivial ? x : Apply(op::Transpose{perm}, {x});
}

Expr Concat(const Exprs& parts, int64_t axis) { return Apply(op::Concat{axis}, parts); }

Expr Slice(Expr x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  Builder& b = x.builder();
  return Apply(op::Slice{}, {x, IntsConstant(b, {start}), IntsConstant(b, {end}),
                             IntsConstant(b, {axis}), IntsConstant(b, {step})});
}

Expr Slice(Expr x, int64_t axis, Expr start, Expr end) {
  return Apply(op::Slice{}, {x, start, end, IntsConstant(x.builder(), {axis})});
}

Expr Gather(Expr x, Expr indices, int64_t axis) { return Apply(op::Gather{axis}, {x, indices}); }
Expr Expand(Expr x, Expr shape) { return Apply(op::Expand{}, {x, shape}); }

Expr MatMul(Expr a, Expr b, bool transpose_a, bool transpose_b) {
  return Apply(op::MatMul{.transpose_a = transpose_a, .transpose_b = transpose_b}, {a, b});
}

Expr Reduce(op::ReduceKind kind, Expr x, const Ints& axes, bool keep_dims) {
  return Apply(op::Reduce{kind, keep_dims}, {x, IntsConstant(x.builder(), axes)});
}

}  // namespace infer
