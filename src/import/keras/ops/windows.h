#ifndef INFER_SRC_IMPORT_KERAS_OPS_WINDOWS_H_
#define INFER_SRC_IMPORT_KERAS_OPS_WINDOWS_H_

#include <cstdint>
#include <string_view>

#include "import/keras/ops/layer_call.h"
#include "ops/convolution/pooling.h"

// Windows that slide over channels-last tensors, with the options that layers and ops share.

namespace infer::keras {

// An entry for each of `spatial` axes, from a list or a single number. Empty for None.
Ints SpatialOption(const LayerCall& call, std::string_view name, int spatial);
// From the options strides and padding.
op::Window SlidingWindow(const LayerCall& call, const Ints& size, const Ints& dilations);
// The same with dilation_rate, for a kernel of [window..., channels, channels].
op::Window KernelWindow(const LayerCall& call, Expr kernel);

// To the size that the option output_padding implies.
Expr ConvolvedTransposed(const LayerCall& call, Expr x, Expr kernel);
Expr Pooled(const LayerCall& call, op::PoolKind kind, Expr x, int spatial);
// To the option output_size, in windows that overlap where it does not divide the input's.
Expr AdaptivelyPooled(const LayerCall& call, op::PoolKind kind, Expr x, int spatial);

// Replaces an axis, which is not negative, with two: each whole window, and the places in it.
Expr Frames(Expr x, int64_t axis, int64_t size, int64_t stride, int64_t dilation = 1);
// [batch, windows..., places in a window..., channels], with zeros for the padding.
Expr Patches(Expr x, const op::Window& window);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_WINDOWS_H_
