#ifndef INFER_OPS_BIT_CAST_H_
#define INFER_OPS_BIT_CAST_H_

#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x): the same bits as another type. To bool, any bit set gives true. The types have one size, or
// with `regroups` the tensor of the narrower has one more axis, for the parts of the wider.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  static constexpr Arity kArity = {1};

  ElementType to = ElementType::kF32;
  bool regroups = false;
  INFER_FIELDS(to, regroups)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_BIT_CAST_H_
