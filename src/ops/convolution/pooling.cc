#include "ops/convolution/pooling.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"
#include "ops/convolution/window_rule.h"

namespace infer::op {

Inferred Pool::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckNumeric(x, "the input"));
  if (kind != PoolKind::kMax) {
    INFER_RETURN_IF_ERROR(CheckFloat(x, "an average's input"));
    if (with_indices) return Invalid("only a maximum has indices");
  }
  INFER_RETURN_IF_ERROR(CheckWindow(window, x));
  INFER_ASSIGN_OR_RETURN(const Fact result, SlideWindow(window, x, x.dim(-1)));
  if (with_indices) return std::vector{result, result.Like(ElementType::kI64)};
  return One(result);
}

OpenShapes Pool::InferOpen(Facts in) const {
  const Dims x = in[0].dims();
  return {SlideOpenWindow(window, x, x.back())};
}

}  // namespace infer::op
