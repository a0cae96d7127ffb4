#ifndef INFER_KERNELS_NATIVE_PRODUCT_FOURIER_SIMD_H_
#define INFER_KERNELS_NATIVE_PRODUCT_FOURIER_SIMD_H_

#include <cstdint>
#include <span>

#include "platform/cpu.h"

namespace infer::simd {

// In f64, so that a weak bin beside a strong one keeps its digits: forward transforms of several
// lines at once, one in each lane. A value is a vector of real parts and then one of imaginary
// parts.
struct Transform {
  static constexpr int64_t kMostRadix = 61;

  std::span<const int64_t> radices;  // Their product is the length.
  int64_t length;
  const double* roots;  // exp(-2 pi i k / length) for each k, as pairs.
};

// Both buffers hold `length` values, and the first the input. Gives the one with the result.
using FourierRoutine = double* (*)(const Transform& transform, double* values, double* spare);
FourierRoutine FourierRoutineFor(Isa isa);
int64_t FourierLanesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_PRODUCT_FOURIER_SIMD_H_
