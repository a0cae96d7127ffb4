#ifndef INFER_SRC_IMPORT_TENSORFLOW_OPS_EXPANSIONS_H_
#define INFER_SRC_IMPORT_TENSORFLOW_OPS_EXPANSIONS_H_

#include <cstdint>
#include <numbers>
#include <string_view>

#include "import/kit/idioms.h"
#include "import/tensorflow/ops/node_call.h"
#include "ops/convolution/window.h"
#include "ops/movement/indexing.h"

// What the translations of several families of TensorFlow's ops share.

namespace infer::tf {

inline Expr AsI32(Expr x) { return Cast(x, ElementType::kI32); }
inline Expr AsI64(Expr x) { return Cast(x, ElementType::kI64); }
inline Expr AsF32(Expr x) { return Cast(x, ElementType::kF32); }
inline Expr Either(Expr a, Expr b) { return Binary(op::BinaryKind::kOr, a, b); }
inline Expr RoundDown(Expr x) { return Unary(op::UnaryKind::kFloor, x); }
inline Expr RoundUp(Expr x) { return Unary(op::UnaryKind::kCeil, x); }
inline Expr AbsOf(Expr x) { return Unary(op::UnaryKind::kAbs, x); }
inline Expr Filled(Expr like, double value, Expr shape) {
  return Expand(ScalarLike(like, value), shape);
}
// 0 <= x < limit.
inline Expr IsBelow(Expr x, Expr limit) { return And(Not(Less(x, 0)), Less(x, limit)); }

inline Expr Sqrt(Expr x) { return Unary(op::UnaryKind::kSqrt, x); }
inline Expr AsF64(Expr x) { return Cast(x, ElementType::kF64); }
inline Expr SumOver(Expr x, const Ints& axes) {
  return Reduce(op::ReduceKind::kSum, x, axes, false);
}
inline Expr ProductOf(Expr dims) { return Reduce(op::ReduceKind::kProduct, dims, {0}, true); }
inline Expr InverseNormal(Expr p) {
  return Unary(op::UnaryKind::kErfcinv, p * 2) * -std::numbers::sqrt2;
}
// The positions of the true elements of a vector.
inline Expr TruePlaces(Expr flags) { return Squeeze(FindNonZero(flags), {1}); }

// Halves go away from zero.
Expr RoundAway(Expr x);
// The finite extremes of x's type, as scalars.
Expr LowestLike(Expr x);
Expr HighestLike(Expr x);
// With `count` axes of one element after its own.
Expr WithTrailingAxes(Expr x, int64_t count);
// With as many as make its rank that of `other`. Neither rank need be known.
Expr AlignedLeft(Expr x, Expr other);
// Indices for the IR's ops, which would count a negative one from the end, where TensorFlow fails.
Expr StrictIndices(Expr indices);
// Changes the rows of x that `rows` names. The updates have the shape of `rows` and then of a row.
Expr ScatterRows(op::ScatterMode mode, Expr x, Expr rows, Expr updates);

// Where a node's tensors keep their spatial axes.
struct ImageLayout {
  explicit ImageLayout(const NodeCall& c);

  int first_axis() const { return channels_first ? 2 : 1; }
  Expr In(Expr x) const;
  Expr Out(Expr x) const;
  // The spatial part of a list for all axes, whose other entries must be `neutral`.
  Ints SpatialPart(const NodeCall& c, const Ints& all, int64_t neutral,
                   std::string_view what) const;
  // All but the size, from the attributes `strides`, `padding` and `explicit_paddings`.
  op::Window WindowOf(const NodeCall& c) const;

  int spatial = 2;
  bool channels_first = false;
};

// The windows of a channels-last x, as [batch, out, window, out, window, ..., channels]. Padding
// reads as zeros.
Expr WindowsOf(Expr x, const op::Window& window);

// x, with the node's operand 4 in the place that its operands 1 to 3 and its masks pick.
Expr WithStridedSlice(const NodeCall& c, Expr x);

// The node's operand 0, with operand 2 scattered to the coordinates in operand 1, as its name says.
Expr ScatterByName(const NodeCall& c);

}  // namespace infer::tf

#endif  // INFER_SRC_IMPORT_TENSORFLOW_OPS_EXPANSIONS_H_
