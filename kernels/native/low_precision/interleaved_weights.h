#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_INTERLEAVED_WEIGHTS_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_INTERLEAVED_WEIGHTS_H_

#include <memory>
#include <vector>

#include "kernels/kernel.h"
#include "kernels/panel_matrix.h"

namespace infer {

// A low-precision product's weights, less their zero points. Each tap's channels are padded with
// zeros to whole steps.
struct InterleavedWeights {
  PanelMatrix panels;
  std::vector<int32_t> sums;  // Of each column, for integers.
};

// Integer weights come as bytes if the CPU multiplies those and they fit.
absl::StatusOr<std::shared_ptr<const InterleavedWeights>> InterleavedWeightsOf(
    const KernelRequest& request, const PlainLayout& layout);

// The 3x3 integer filters at the 16 points of Winograd's F(2x2, 3x3), as i16 and four times as
// large.
absl::StatusOr<std::shared_ptr<const PanelMatrix>> IntegerWinogradWeightsOf(
    const KernelRequest& request);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_INTERLEAVED_WEIGHTS_H_
