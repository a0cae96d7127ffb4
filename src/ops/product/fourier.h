#ifndef INFER_OPS_FOURIER_H_
#define INFER_OPS_FOURIER_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x, axis): the discrete Fourier transform along an axis. x's last axis holds the real and the
// imaginary part. The inverse divides by the length.
struct Fourier {
  static constexpr std::string_view kName = "Fourier";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;

  bool inverse = false;
  INFER_FIELDS(inverse)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_FOURIER_H_
