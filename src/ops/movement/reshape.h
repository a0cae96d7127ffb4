#ifndef INFER_SRC_OPS_MOVEMENT_RESHAPE_H_
#define INFER_SRC_OPS_MOVEMENT_RESHAPE_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x): its dimensions, as i64. It always folds by the time shapes are known.
struct ShapeOf {
  static constexpr std::string_view kName = "Shape";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, shape). One entry of `shape` may be -1.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  bool zero_keeps_dim = false;  // A 0 stands for x's dimension at that position.
  INFER_FIELDS(zero_keeps_dim)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, axes?). Without axes, every dimension of size 1 goes.
struct Squeeze {
  static constexpr std::string_view kName = "Squeeze";
  static constexpr Arity kArity = {1, 2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, axes), with axes counted in the result.
struct Unsqueeze {
  static constexpr std::string_view kName = "Unsqueeze";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;
  static constexpr bool kTakesStrings = true;

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// These three change only the shape, so the plan makes them views and they have no kernel. On a
// constant their rule gives the value.
inline bool IsView(const Op& op) {
  return op.As<Reshape>() != nullptr || op.As<Squeeze>() != nullptr ||
         op.As<Unsqueeze>() != nullptr;
}

}  // namespace infer::op

#endif  // INFER_SRC_OPS_MOVEMENT_RESHAPE_H_
