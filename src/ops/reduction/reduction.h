#ifndef INFER_SRC_OPS_REDUCTION_REDUCTION_H_
#define INFER_SRC_OPS_REDUCTION_REDUCTION_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

enum class ReduceKind : uint8_t { kSum, kMean, kMax, kMin, kProduct };

std::string_view NameOf(ReduceKind kind);

// (x, axes?). Without axes it reduces all of them. Max and Min keep NaN.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  static constexpr Arity kArity = {1, 2};
  static constexpr uint32_t kShapeOperands = 0b10;

  ReduceKind kind = ReduceKind::kSum;
  bool keep_dims = false;
  bool empty_axes_mean_all = false;  // Otherwise an empty list reduces nothing.
  INFER_FIELDS(kind, keep_dims, empty_axes_mean_all)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  // Sorted, distinct and not negative, for a ranked x and constant axes that passed the rule.
  Ints Resolve(Facts in) const;
};

// (x): the i64 position of the largest or smallest element.
struct ArgReduce {
  static constexpr std::string_view kName = "ArgReduce";
  static constexpr Arity kArity = {1};

  int64_t axis = 0;
  bool largest = true;
  bool keep_dims = false;
  bool last_of_equals = false;
  bool nan_loses =
      false;  // It then equals the infinity that loses. Otherwise it wins, as in NumPy.
  INFER_FIELDS(axis, largest, keep_dims, last_of_equals, nan_loses)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, axis).
struct CumSum {
  static constexpr std::string_view kName = "CumSum";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;

  bool exclusive = false;
  bool reverse = false;
  INFER_FIELDS(exclusive, reverse)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_REDUCTION_REDUCTION_H_
