#ifndef INFER_SRC_OPS_CONVOLUTION_WINDOW_RULE_H_
#define INFER_SRC_OPS_CONVOLUTION_WINDOW_RULE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "ops/convolution/window.h"

// The parts of their rules that convolutions and pools share.

namespace infer::op {

// Checks the lists' lengths and bounds their values, so that an extent cannot overflow, and checks
// x's rank. Only a transposed convolution may have negative pads.
absl::Status CheckWindow(const Window& window, const Fact& x, bool negative_pads = false);

// One spatial axis of a checked window, with its explicit pads and without `out`.
WindowAxis GivenAxis(const Window& window, int axis, int64_t in);

// What sliding a checked window over x gives.
absl::StatusOr<Fact> SlideWindow(const Window& window, const Fact& x, int64_t channels);
Dims SlideOpenWindow(const Window& window, const Dims& x, const Dim& channels);

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CONVOLUTION_WINDOW_RULE_H_
