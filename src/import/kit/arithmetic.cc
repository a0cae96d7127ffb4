#include "import/kit/arithmetic.h"

#include "ops/reduction/normalization.h"

namespace infer {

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

Expr Relu(Expr x) {
  return Unary(op::UnaryKind::kClamp, x, 0, std::numeric_limits<float>::infinity());
}

Expr Rsqrt(Expr x) { return Unary(op::UnaryKind::kReciprocal, Unary(op::UnaryKind::kSqrt, x)); }

Expr Softmax(Expr x, int64_t axis, bool log) {
  return Emit(x.builder(), op::Softmax{axis, log}, {x});
}

Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims) {
  const Expr flags = Cast(x, ElementType::kBool);
  const Expr count = ReduceOver(op::ReduceKind::kSum,
                                Cast(any ? flags : Not(flags), ElementType::kI32), axes, keep_dims);
  return any ? Less(0, count) : Equal(count, 0);
}

}  // namespace infer
