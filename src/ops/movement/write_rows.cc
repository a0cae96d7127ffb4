#include "ops/movement/write_rows.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer::op {

Inferred WriteRows::Infer(Facts in) const {
  if (axis < 0 || batch_axis < 0 || axis == batch_axis)
    return Invalid("axes ", axis, " and ", batch_axis, " cannot be those of rows and of a batch");
  const Fact* const parts[] = {&in[0], &in[1]};
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> joined, Concat{axis}.Infer({parts}));
  Fact result = joined[0];
  INFER_RETURN_IF_ERROR(CheckInteger(in[2], "the starts"));
  INFER_RETURN_IF_ERROR(CheckShape(in[2], {result.dim(batch_axis)}, "the starts"));
  INFER_RETURN_IF_ERROR(CheckInteger(in[3], "the length"));
  INFER_RETURN_IF_ERROR(CheckOneElement(in[3], "the length"));
  if (!result.ranked) return One(result);
  INFER_RETURN_IF_ERROR(CheckedAxis(batch_axis, result.rank()).status());
  const int64_t held = in[0].dim(axis);
  result.shape[axis] =
      in[3].value && held != kUnknownDim ? std::max(held, IntegerAt(in[3].value, 0)) : kUnknownDim;
  if (evicts && result.shape[axis] > held) {
    return Unsupported("dropping rows from a `sliding_window_cache` of ", held,
                       " is not supported: give it room for the whole sequence, or use a Decoder");
  }
  if (result.shape[axis] != kUnknownDim && in[1].dim(axis) > result.shape[axis])
    return Invalid(in[1].dim(axis), " rows do not fit a cache of ", result.shape[axis]);
  return One(result);
}

OpenShapes WriteRows::InferOpen(Facts in) const {
  Dims dims = in[0].dims();
  const Dim held = dims[axis];
  const Dim added = dims[axis] = in[1].dims()[axis];
  AssumeShape(in, 1, dims);
  AssumeShape(in, 2, {dims[batch_axis]});
  dims[axis] = std::max(held, in[3].elements()[0]);
  Assume(added <= dims[axis] && (!evicts || dims[axis] == held));
  return {dims};
}

}  // namespace infer::op
