#ifndef INFER_SRC_OPS_REDUCTION_NORMALIZATION_H_
#define INFER_SRC_OPS_REDUCTION_NORMALIZATION_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x).
struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  static constexpr Arity kArity = {1};

  int64_t axis = -1;
  bool log = false;
  INFER_FIELDS(axis, log)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (x, scale?, bias?): (x - mean) / sqrt(variance + epsilon) * scale + bias, over the axes from
// `axis` on. The scale and bias broadcast to those axes.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  static constexpr Arity kArity = {1, 3};

  int64_t axis = -1;
  float epsilon = 1e-5F;
  bool subtract_mean = true;  // Without it, this is RMS normalisation.
  INFER_FIELDS(axis, epsilon, subtract_mean)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x): x / (bias + alpha * sum of squares) ^ beta, summing along the last axis from `before`
// elements back to `after` elements on. Alpha is not divided by the window's size.
struct Lrn {
  static constexpr std::string_view kName = "Lrn";
  static constexpr Arity kArity = {1};

  int64_t before = 0;
  int64_t after = 0;
  float alpha = 1;
  float beta = 0.5F;
  float bias = 1;
  INFER_FIELDS(before, after, alpha, beta, bias)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_REDUCTION_NORMALIZATION_H_
