#ifndef INFER_SRC_IMPORT_KERAS_LAYER_WEIGHTS_H_
#define INFER_SRC_IMPORT_KERAS_LAYER_WEIGHTS_H_

#include <string_view>
#include <vector>

#include "import/keras/layer.h"

namespace infer::keras {

// The layer's own weights that its configuration implies, in the order of a .keras file.
std::vector<Weight> WeightsOf(const Layer& layer);

// "int8" and so on, by the layer's policy. Empty if it is not quantised.
std::string_view QuantizationOf(const Layer& layer);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_LAYER_WEIGHTS_H_
