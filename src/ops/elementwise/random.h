#ifndef INFER_SRC_OPS_ELEMENTWISE_RANDOM_H_
#define INFER_SRC_OPS_ELEMENTWISE_RANDOM_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (shape): uniform on [0, 1), or standard normal. Each node has a series in each session, which
// starts from the seed and which every draw continues, whatever its shape.
struct Random {
  static constexpr std::string_view kName = "Random";
  static constexpr Arity kArity = {1};
  static constexpr uint32_t kShapeOperands = 0b1;
  static constexpr bool kImpure = true;

  ElementType type = ElementType::kF32;
  bool normal = false;
  uint64_t seed = 0;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_ELEMENTWISE_RANDOM_H_
