#ifndef INFER_SRC_IMPORT_KERAS_OPS_CATEGORIES_H_
#define INFER_SRC_IMPORT_KERAS_OPS_CATEGORIES_H_

#include <string_view>

#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// Ids as vectors of `depth`, in an output_mode such as "one_hot" or "count". An id that is out of
// range counts for nothing. `weights` may be left out.
Expr EncodedCategories(const LayerCall& c, std::string_view mode, Expr ids, Expr depth,
                       ElementType type, Expr weights = {});

// In the layer's own output_mode and type.
Expr EncodedCategories(const LayerCall& c, Expr ids, Expr depth, Expr weights = {});

// Keras 3 encodes in the type of a layer's variables, which under a mixed policy is f32.
Value InVariableType(const LayerCall& c, Expr encoded);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_CATEGORIES_H_
