#include "ops/product/fourier.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Fourier::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckFloat(x, "the signal"));
  INFER_RETURN_IF_ERROR(CheckInteger(in[1], "the axis"));
  INFER_RETURN_IF_ERROR(CheckOneElement(in[1], "the axis"));
  if (!MayEqual(x.dim(-1), 2))
    return Invalid("the last axis of ", x.shape, " must have 2 elements");
  if (x.ranked && in[1].value) {
    INFER_ASSIGN_OR_RETURN(const int axis, CheckedAxis(IntegerAt(in[1].value, 0), x.rank()));
    if (axis == x.rank() - 1) return Invalid("the last axis holds no signal to transform");
  }
  return One(x.Like());
}

OpenShapes Fourier::InferOpen(Facts in) const {
  in[0].dims().back().Pin();
  in[1].elements().Pin();
  return {in[0].dims()};
}

}  // namespace infer::op
