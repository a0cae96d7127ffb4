#include "ops/elementwise/random.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Random::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const Fact result, FactFromDims(type, in[0]));
  INFER_RETURN_IF_ERROR(CheckFloat(result, "the result"));
  return One(result);
}

OpenShapes Random::InferOpen(Facts in) const { return {in[0].elements()}; }

}  // namespace infer::op
