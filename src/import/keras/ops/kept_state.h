#ifndef INFER_SRC_IMPORT_KERAS_OPS_KEPT_STATE_H_
#define INFER_SRC_IMPORT_KERAS_OPS_KEPT_STATE_H_

#include <string>

#include "import/keras/ops/cells.h"
#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// RunCell for a stateful `layer`, whose states are variables of the model, named `name`/state_0 and
// so on. They start at zero, since no file holds them. `given` are any initial states of this call.
CellRun RunKeepingState(const LayerCall& layer, const std::string& name, const LayerCall& cell,
                        Expr x, const Exprs& given, Expr mask);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_KEPT_STATE_H_
