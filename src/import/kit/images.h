#ifndef INFER_SRC_IMPORT_KIT_IMAGES_H_
#define INFER_SRC_IMPORT_KIT_IMAGES_H_

#include <cstdint>

#include "graph/expr.h"
#include "ops/convolution/window.h"
#include "ops/sampling/resize.h"

// Operations on channels-last images, as TensorFlow and Keras define them.

namespace infer {

// A per-channel scale and shift. Gamma and beta may be left out.
Expr BatchNorm(Expr x, Expr mean, Expr variance, Expr gamma, Expr beta, double epsilon);

// No-ops unless `channels_first`. The tensor has `spatial` axes besides batch and channels.
Expr ToChannelsLast(Expr x, int spatial, bool channels_first);
Expr FromChannelsLast(Expr x, int spatial, bool channels_first);

// These take the window's size from the kernel, which is [window..., in / groups, out] here,
Expr Convolve(Expr x, Expr kernel, op::Window window);
// [window..., in, multiplier] here,
Expr ConvolveDepthwise(Expr x, Expr kernel, op::Window window);
// and [window..., out / groups, in] here. The result's spatial axes have `size`, an i64 vector.
Expr ConvolveTransposed(Expr x, Expr kernel, op::Window window, Expr size, int64_t groups = 1);

Expr ResizeImage(Expr x, Expr size, op::Interpolation interpolation, bool align_corners,
                 bool half_pixel_centers);
Expr DepthToSpace(Expr x, int64_t block);
Expr SpaceToDepth(Expr x, int64_t block);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_IMAGES_H_
