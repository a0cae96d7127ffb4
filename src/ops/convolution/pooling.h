#ifndef INFER_SRC_OPS_CONVOLUTION_POOLING_H_
#define INFER_SRC_OPS_CONVOLUTION_POOLING_H_

#include <cstdint>
#include <string_view>

#include "ops/convolution/window.h"
#include "ops/op.h"

namespace infer::op {

enum class PoolKind : uint8_t {
  kMax,             // Keeps NaN, and ignores the padding.
  kAverage,         // Divides by the elements inside the input.
  kAverageWithPad,  // Divides by those inside the input and its padding.
};

// (x), as [batch, spatial..., channels].
struct Pool {
  static constexpr std::string_view kName = "Pool";
  static constexpr Arity kArity = {1};

  PoolKind kind = PoolKind::kMax;
  Window window;
  // For kMax: a second, i64 result with each maximum's row-major position among the spatial axes.
  bool with_indices = false;
  INFER_FIELDS(kind, window, with_indices)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CONVOLUTION_POOLING_H_
