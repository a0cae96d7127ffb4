#include "import/kit/rearrangements.h"

#include <algorithm>

#include "base/errors.h"
#include "base/permutation.h"
#include "import/kit/arithmetic.h"
#include "import/kit/known_ints.h"
#include "import/kit/refusal.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"
#include "ops/reduction/selection.h"

namespace infer {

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

Expr MarkIndices(Expr indices, Expr depth, int64_t axis, Expr on, Expr off) {
  const Expr given = Unsqueeze(indices, {axis});
  const Expr last = AsScalar(depth) - 1;
  const Expr shape = Concat({DimsOf(given, 0, axis), AsSize(depth), DimsAfter(given, axis)}, 0);
  const Expr marks = Select(And(Less(-1, given), LessOrEqual(given, last)), on, off);
  return Emit(indices.builder(), op::ScatterElements{axis},
              {ReshapeKnowing(Expand(off, shape), shape), Min(Max(given, 0), last), marks});
}

Expr ChannelsLast(Expr x, int rank) {
  return Transpose(x, ChannelsLastPermutation(std::max(rank, 2)));
}

Expr ChannelsFirst(Expr x, int rank) {
  return Transpose(x, ChannelsFirstPermutation(std::max(rank, 2)));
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

}  // namespace infer
