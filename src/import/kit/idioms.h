#ifndef INFER_SRC_IMPORT_KIT_IDIOMS_H_
#define INFER_SRC_IMPORT_KIT_IDIOMS_H_

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

#include "graph/expr.h"
#include "ops/movement.h"

// Small expansions that many translations share. None needs a rank or a dimension at load: shape
// arithmetic folds away as soon as it is known. A size is an i64 vector of one element.

namespace infer {

inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Part of a shape: a number, or a vector of dimensions.
struct DimsPart {
  DimsPart(int64_t number) : number(number) {}
  DimsPart(Expr dims) : dims(dims), is_number(false) {}

  int64_t number = 0;
  Expr dims;
  bool is_number = true;
};

Expr JoinDims(Builder& builder, std::initializer_list<DimsPart> parts);
Expr ReshapeTo(Expr x, std::initializer_list<DimsPart> parts);
// shape[begin:end], as in Python.
Expr DimsOf(Expr x, int64_t begin, int64_t end = kToTheEnd);
Expr DimsAfter(Expr x, int64_t axis);
// The product of those dimensions.
Expr CountOf(Expr x, int64_t begin = 0, int64_t end = kToTheEnd);
// The axes from `first` on, counted as `first` is.
Expr AxesFrom(Expr x, int64_t first);
// A matrix whose columns are the axes from `axis` on.
Expr FlattenAt(Expr x, int64_t axis);
// As [the axes before, the axis, the axes after].
Expr AroundAxis(Expr x, int64_t axis);
// A tensor of one element, as a scalar or as a size.
Expr AsScalar(Expr x);
Expr AsSize(Expr x);

// 0, 1, ... up to a size.
Expr Iota(Expr count);
// A vector, shaped to broadcast along that axis of x.
Expr AlongAxis(Expr vector, Expr x, int64_t axis);
Expr Fill(Expr scalar, std::initializer_list<DimsPart> shape);
Expr Reverse(Expr x, int64_t axis);
// Exactly the slice at an index, without its axis.
Expr Pick(Expr x, int64_t axis, int64_t index);
// Zeros before and after one axis. Negative sizes crop.
Expr PadAxis(Expr x, int64_t axis, DimsPart before, DimsPart after);
// The coordinates of the non-zero elements, a row for each.
Expr FindNonZero(Expr x);

Expr ChannelsLast(Expr x, int rank);
Expr ChannelsFirst(Expr x, int rank);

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

ValueIds IdsOf(const Exprs& values);
// Exactly `count` values, which after an error stand for nothing.
Exprs ExprsOf(Builder& builder, const ValueIds& ids, size_t count);

// Fails the builder, and gives a value that may still be used in expressions.
Expr Refuse(Builder& builder, const absl::Status& error);
// These two fail the builder, and give 0 or nothing, unless the answer is known at load.
int RankOf(Expr x);
Ints ConstantInts(Expr x, std::string_view what);
// Any integers, as an i64 vector.
Expr IndexVector(Expr x);

Expr Relu(Expr x);
Expr Rsqrt(Expr x);
Expr Softmax(Expr x, int64_t axis, bool log = false);

// `pads` is [axes, 2], for the axes from `first_axis` on. `value` may be left out.
Expr Pad(Expr x, Expr pads, op::PadMode mode = op::PadMode::kConstant, Expr value = {},
         int64_t first_axis = 0);
Expr Stack(const Exprs& parts, int64_t axis);
Exprs Unstack(Expr x, int64_t axis, int64_t count);
Exprs SplitEvenly(Expr x, int64_t axis, int64_t count);
Expr FilledLike(Expr x, ElementType type, double value);
// "Any" or "all", along the axes that an integer vector lists.
Expr ReduceBools(bool any, Expr x, Expr axes, bool keep_dims);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_IDIOMS_H_
