#ifndef INFER_SRC_IMPORT_KERAS_INERT_H_
#define INFER_SRC_IMPORT_KERAS_INERT_H_

#include <string_view>

#include "import/keras/layer.h"

// All that a Keras file may hold and that cannot matter at inference. Anything else must be read.

namespace infer::keras {

// A key of the layer's configuration, or a keyword that it is called with.
bool IsInertOption(const Layer& layer, std::string_view name);
bool IsInertWeight(const Layer& layer, std::string_view name);
// A group or a variable of the file, such as "/optimizer/vars/0".
bool IsInertPath(std::string_view path);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_INERT_H_
