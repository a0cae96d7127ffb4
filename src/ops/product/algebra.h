#ifndef INFER_OPS_ALGEBRA_H_
#define INFER_OPS_ALGEBRA_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x): of the square matrices in the last two axes.
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  static constexpr Arity kArity = {1};

  Inferred Infer(Facts in) const;
};

enum class Accumulation : uint8_t { kProduct, kLogSumExp };

// (x, axis): as CumSum, with another operation.
struct Accumulate {
  static constexpr std::string_view kName = "Accumulate";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;

  Accumulation kind = Accumulation::kProduct;
  bool exclusive = false;
  bool reverse = false;
  INFER_FIELDS(kind, exclusive, reverse)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_ALGEBRA_H_
