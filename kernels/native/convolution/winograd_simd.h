#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_SIMD_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_SIMD_H_

#include <array>
#include <cstdint>

#include "kernels/native/product/tile_epilogue.h"
#include "platform/cpu.h"

// Winograd's convolution along one axis. With n points, a filter of r taps gives n - r + 1 outputs
// from n inputs with n multiplications. The points are 0, then pairs +q and -q, then infinity.

namespace infer::simd {

inline constexpr int kMostPoints = 10;

// The q of each pair. They lie as close to 1, and to each other's reciprocals, as keeps them apart,
// which gives the least rounding error; all are exact in binary.
constexpr std::array<double, 4> WinogradPairs(int points) {
  if (points == 4) return {1};
  if (points == 6) return {0.625, 1.5};
  if (points == 8) return {1, 0.5, 2};
  return {0.4375, 0.8125, 1.25, 2.25};
}

// The coefficients, lowest first, of the product of (u - q^2) over every pair but `left_out`.
constexpr std::array<double, 5> WinogradProduct(int points, int left_out) {
  std::array<double, 5> product = {1};
  for (int pair = 0; pair < points / 2 - 1; ++pair) {
    if (pair == left_out) continue;
    const double root = WinogradPairs(points)[pair] * WinogradPairs(points)[pair];
    for (int i = 4; i >= 0; --i) product[i] = (i > 0 ? product[i - 1] : 0) - root * product[i];
  }
  return product;
}

// Lines of `count` values that are combined with each other, `repeats` times over.
struct Lines {
  const float* in;
  int64_t in_stride;  // From one line to the next.
  int64_t in_step;    // From one repeat to the next.
  float* out;
  int64_t out_stride;
  int64_t out_step;
  int64_t count;
  int64_t repeats;
};

struct WinogradRoutines {
  // From inputs to points. Lines outside [begin, end) count as zeros, and are not read.
  void (*forward)(const Lines& lines, int64_t begin, int64_t end);
  // From points to the first `kept` of `outputs` lines.
  void (*back)(const Lines& lines, int64_t outputs, int64_t kept);
  // The same as a last step. The residual's lines are `epilogue.residual_stride` apart.
  void (*back_with_epilogue)(const Lines& lines, int64_t outputs, int64_t kept,
                             const TileEpilogue& epilogue, int64_t residual_step);
};

// For 4, 6, 8 or 10 points.
const WinogradRoutines& WinogradRoutinesFor(Isa isa, int points);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_SIMD_H_
