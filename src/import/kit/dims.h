#ifndef INFER_SRC_IMPORT_KIT_DIMS_H_
#define INFER_SRC_IMPORT_KIT_DIMS_H_

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

#include "graph/expr.h"

// Arithmetic on shapes, and the reshapes that follow from it. None needs a rank or a dimension at
// load: it folds away as soon as it is known. A size is an i64 vector of one element.

namespace infer {

inline constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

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
// A file's axis, small enough to count with. The op that takes it checks it against the rank.
int64_t BoundedAxis(Builder& builder, int64_t axis, std::string_view name);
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
Expr FilledLike(Expr x, ElementType type, double value);
// Any integers, as an i64 vector.
Expr IndexVector(Expr x);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_DIMS_H_
