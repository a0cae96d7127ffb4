#ifndef INFER_OPS_BIT_CAST_H_
#define INFER_OPS_BIT_CAST_H_

#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x): the same bits as another type of the same size. To bool, any bit set gives true.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  static constexpr Arity kArity = {1};

  ElementType to = ElementType::kF32;
  INFER_FIELDS(to)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

}  // namespace infer::op

#endif  // INFER_OPS_BIT_CAST_H_
