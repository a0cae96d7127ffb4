#ifndef INFER_SRC_IMPORT_KERAS_OPS_RESIZING_H_
#define INFER_SRC_IMPORT_KERAS_OPS_RESIZING_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "import/keras/ops/layer_call.h"

// Changing the size of [batch, height, width, channels]. A size is an i64 vector of two.

namespace infer::keras {

// Runs `change` on a channels-last batch, for one image or a batch in either layout.
Expr OnImages(Expr x, bool channels_first, absl::FunctionRef<Expr(Expr)> change);

Expr ImageSize(Expr x);
Expr CropImages(Expr x, Expr begin, Expr size);
// The size of the largest part of x that has the proportions of `size`.
Expr SizeWithin(Expr x, Expr size);
Expr CropCentre(Expr x, Expr size);

// As tf.image.resize, whose result is f32 unless the method is "nearest".
Expr Resampled(Expr x, Expr size, std::string_view method, bool antialias = false);
// With the options of the Resizing layer and of Keras 3's op. The result has x's type.
Expr ResizedWithOptions(const LayerCall& call, Expr x, Expr size);

// Values beyond the type's range become its ends.
Expr SaturatingCast(Expr x, ElementType type);
// The same, but to the nearest integer.
Expr RoundingCast(Expr x, ElementType type);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_RESIZING_H_
