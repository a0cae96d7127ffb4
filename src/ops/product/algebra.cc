#include "ops/product/algebra.h"

#include "base/errors.h"
#include "ops/checks.h"
#include "ops/reduction/reduction.h"

namespace infer::op {

Inferred Determinant::Infer(Facts in) const {
  Fact result = in[0].Like();
  INFER_RETURN_IF_ERROR(CheckFloat(result, "the input"));
  if (!result.ranked) return One(result);
  if (result.rank() < 2 || !MayEqual(result.dim(-1), result.dim(-2))) {
    return Invalid("a determinant takes square matrices, not ", result.shape);
  }
  result.shape.resize(result.rank() - 2);
  return One(result);
}

Inferred Accumulate::Infer(Facts in) const {
  if (kind == Accumulation::kLogSumExp) INFER_RETURN_IF_ERROR(CheckFloat(in[0], "the input"));
  return CumSum().Infer(in);
}

OpenShapes Accumulate::InferOpen(Facts in) const { return CumSum().InferOpen(in); }

}  // namespace infer::op
