#include "ops/elementwise/rotary.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Rotary::Infer(Facts in) const {
  const Fact& x = in[0];
  const Fact& cos = in[1];
  INFER_RETURN_IF_ERROR(CheckFloat(x, "the input"));
  INFER_RETURN_IF_ERROR(CheckType(cos, x.type, "the cosines"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, cos.Like(), "the sines"));
  if (width < 0) return Invalid("cannot rotate ", width, " entries");
  if (!x.ranked || !cos.ranked) return One(x.Like());
  bool fits = x.rank() > 0 && cos.rank() == x.rank();
  for (int axis = 0; fits && axis < x.rank() - 1; ++axis)
    fits = cos.dim(axis) == 1 || MayEqual(cos.dim(axis), x.dim(axis));
  if (const int64_t turned = width != 0 ? width : x.dim(-1); fits && turned != kUnknownDim) {
    fits = turned % 2 == 0 && MayEqual(cos.dim(-1), by_entry ? turned : turned / 2) &&
           (x.dim(-1) == kUnknownDim || turned <= x.dim(-1));
  }
  if (!fits) return Invalid("tables of ", cos.shape, " cannot rotate pairs of ", x.shape);
  return One(x.Like());
}

OpenShapes Rotary::InferOpen(Facts in) const {
  const Dims x = in[0].dims();
  const Dims table = in[1].dims();
  AssumeShape(in, 2, table);
  for (int axis = 0; axis < x.rank() - 1; ++axis)
    Assume(table[axis] == 1 || table[axis] == x[axis]);
  x.back().Pin();
  table.back().Pin();
  return {x};
}

}  // namespace infer::op
