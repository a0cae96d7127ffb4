#include "ops/attention.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

Inferred Attention::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kF32, "the queries"));
  Shape shape;
  for (const int64_t axis : perm) shape.push_back(product[axis]);
  return One(Fact::Of(ElementType::kF32, shape));
}

}  // namespace infer::op
