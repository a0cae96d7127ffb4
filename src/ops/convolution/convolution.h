#ifndef INFER_SRC_OPS_CONVOLUTION_CONVOLUTION_H_
#define INFER_SRC_OPS_CONVOLUTION_CONVOLUTION_H_

#include <cstdint>
#include <string_view>

#include "ops/convolution/window.h"
#include "ops/elementwise/elementwise.h"
#include "ops/op.h"

namespace infer::op {

// (x, weights, bias?, residual?): activation(conv(x, weights) + bias + residual), over one to three
// spatial axes. x is [batch, spatial..., in], the weights [out, in / groups, window...], the bias
// [out], and the residual has the result's shape.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  static constexpr Arity kArity = {2, 4};

  Window window;
  int64_t groups = 1;
  Activation activation;
  INFER_FIELDS(window, groups, activation)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, weights, bias?). x is [batch, spatial..., in] and the weights [in, out / groups, window...].
// Padding crops the result, and the "same" modes aim at in * stride.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  static constexpr Arity kArity = {2, 3};

  Window window;
  int64_t groups = 1;
  Ints output_padding;
  Ints output_size;  // If given, the padding follows from it as in ONNX.
  INFER_FIELDS(window, groups, output_padding, output_size)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
  // Input i adds to the outputs from i * stride - pad_begin on.
  WindowAxes Resolve(const Shape& input) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CONVOLUTION_CONVOLUTION_H_
