#ifndef INFER_SRC_IMPORT_KERAS_OPS_TEXT_VECTORIZATION_H_
#define INFER_SRC_IMPORT_KERAS_OPS_TEXT_VECTORIZATION_H_

#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// Standardises and splits strings, forms n-grams, and looks them up.
Values TextVectorizationLayer(const LayerCall& c);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_TEXT_VECTORIZATION_H_
