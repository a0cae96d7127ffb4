#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_DEPTHWISE_TAPS_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_DEPTHWISE_TAPS_H_

#include <memory>

#include "infer/tensor.h"
#include "kernels/kernel.h"

namespace infer {

// A constant filter with one window for each channel, as [taps, padded channels].
absl::StatusOr<std::shared_ptr<const Tensor>> DepthwiseWeightsOf(const KernelRequest& request);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_DEPTHWISE_TAPS_H_
