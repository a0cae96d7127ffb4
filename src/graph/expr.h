#ifndef INFER_SRC_GRAPH_EXPR_H_
#define INFER_SRC_GRAPH_EXPR_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "graph/builder.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduction/reduction.h"

// Graphs written as expressions, `x * Unary(kSigmoid, x * 1.702)`, for importers and passes. Errors
// stick in the builder.

namespace infer {

// A value in a builder. One made by default stands for an operand that is left out.
class Expr {
 public:
  Expr() = default;
  Expr(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != kNoValue; }
  Builder& builder() const { return *builder_; }
  ValueId id() const { return id_; }
  // A copy, since the builder's own moves as the graph grows.
  Fact fact() const { return builder_ != nullptr ? builder_->fact(id_) : Fact::Unranked({}); }
  ElementType type() const { return fact().type; }

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = kNoValue;
};

using Exprs = std::vector<Expr>;

Expr Emit(Builder& builder, const Op& op, const Exprs& operands);
Exprs EmitAll(Builder& builder, const Op& op, const Exprs& operands, size_t at_least = 1);

// A value of `builder`, or of one around it, as its own.
inline Expr Within(Builder& builder, Expr value) {
  return value ? Expr(builder, builder.Capture(value.builder(), value.id()))
               : Expr(builder, kNoValue);
}

Expr ScalarConstant(Builder& builder, ElementType type, double value);
Expr ScalarLike(Expr x, double value);
Expr StringConstant(Builder& builder, std::string_view text);
Expr IntConstant(Builder& builder, int64_t value);        // An i64 scalar.
Expr IntsConstant(Builder& builder, const Ints& values);  // An i64 vector.

Expr Unary(op::UnaryKind kind, Expr x, float alpha = 0, float beta = 0);
// This for kEqual, and Select, take strings too.
Expr Binary(op::BinaryKind kind, Expr a, Expr b);
Expr Select(Expr condition, Expr a, Expr b);
Expr Cast(Expr x, ElementType to);

// A number takes the other operand's type.
inline Expr operator+(Expr a, Expr b) { return Binary(op::BinaryKind::kAdd, a, b); }
inline Expr operator-(Expr a, Expr b) { return Binary(op::BinaryKind::kSub, a, b); }
inline Expr operator*(Expr a, Expr b) { return Binary(op::BinaryKind::kMul, a, b); }
inline Expr operator/(Expr a, Expr b) { return Binary(op::BinaryKind::kDiv, a, b); }
inline Expr operator+(Expr a, double b) { return a + ScalarLike(a, b); }
inline Expr operator-(Expr a, double b) { return a - ScalarLike(a, b); }
inline Expr operator*(Expr a, double b) { return a * ScalarLike(a, b); }
inline Expr operator/(Expr a, double b) { return a / ScalarLike(a, b); }

Expr ShapeOf(Expr x);
// One dimension, as an i64 vector of one element. It is a constant whenever it is known.
Expr DimOf(Expr x, int64_t axis);

Expr Reshape(Expr x, Expr shape);
Expr Reshape(Expr x, const Shape& shape);
Expr ReshapeToDims(Expr x, const Dims& dims);
Expr Squeeze(Expr x, const Ints& axes);
Expr Unsqueeze(Expr x, const Ints& axes);
Expr Transpose(Expr x, const Ints& perm);
Expr Concat(const Exprs& parts, int64_t axis);  // Needs at least one part.
Expr Slice(Expr x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
Expr Slice(Expr x, int64_t axis, Expr start, Expr end);
Expr Gather(Expr x, Expr indices, int64_t axis = 0);
Expr Expand(Expr x, Expr shape);
Expr MatMul(Expr a, Expr b, bool transpose_a = false, bool transpose_b = false);
Expr Reduce(op::ReduceKind kind, Expr x, const Ints& axes, bool keep_dims);

}  // namespace infer

#endif  // INFER_SRC_GRAPH_EXPR_H_
