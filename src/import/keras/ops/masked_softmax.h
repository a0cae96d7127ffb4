#ifndef INFER_SRC_IMPORT_KERAS_OPS_MASKED_SOFTMAX_H_
#define INFER_SRC_IMPORT_KERAS_OPS_MASKED_SOFTMAX_H_

#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// What Keras adds to a score that is hidden, or puts in its place.
inline constexpr double kHiddenScore = -1e9;

// Adds kHiddenScore where the mask is zero.
Expr Lowered(Expr scores, Expr mask);

// The Softmax layer of the file's version of Keras. The mask may be left out, and may hold reals.
// `robust` is Keras 2's robust_masking.
Expr MaskedSoftmax(const LayerCall& call, Expr x, Expr mask, const Ints& axes, bool robust);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_MASKED_SOFTMAX_H_
