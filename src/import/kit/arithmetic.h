#ifndef INFER_SRC_IMPORT_KIT_ARITHMETIC_H_
#define INFER_SRC_IMPORT_KIT_ARITHMETIC_H_

#include <cstdint>
#include <limits>

#include "graph/expr.h"

// Short names for arithmetic, comparisons and reductions.

namespace infer {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// 16-bit reals as f32, so that an expansion rounds only once. Other types stay.
Expr Widen(Expr x);

Expr ReduceOver(op::ReduceKind kind, Expr x, Expr axes, bool keep_dims);
Expr Min(Expr a, Expr b);
Expr Max(Expr a, Expr b);
Expr Equal(Expr a, Expr b);
Expr Less(Expr a, Expr b);
Expr LessOrEqual(Expr a, Expr b);
Expr And(Expr a, Expr b);
Expr Not(Expr x);
// The remainder with the divisor's sign.
Expr Mod(Expr a, Expr b);

// The same with a number, which takes the tensor's type.
inline Expr Min(Expr a, double b) { return Min(a, ScalarLike(a, b)); }
inline Expr Max(Expr a, double b) { return Max(a, ScalarLike(a, b)); }
inline Expr Equal(Expr a, double b) { return Equal(a, ScalarLike(a, b)); }
inline Expr Less(Expr a, double b) { return Less(a, ScalarLike(a, b)); }
inline Expr Less(double a, Expr b) { return Less(ScalarLike(b, a), b); }
// x where the condition holds, and a number elsewhere.
inline Expr Where(Expr condition, Expr x, double otherwise) {
  return Select(condition, x, ScalarLike(x, otherwise));
}

Expr Relu(Expr x);
Expr Rsqrt(Expr x);
Expr Softmax(Expr x, int64_t axis, bool log = false);

// "Any" or "all", along the axes that an integer vector lists.
Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_ARITHMETIC_H_
