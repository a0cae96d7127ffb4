#ifndef INFER_SRC_IMPORT_KERAS_INPUT_LAYER_H_
#define INFER_SRC_IMPORT_KERAS_INPUT_LAYER_H_

#include "absl/status/statusor.h"
#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// `layer` is an InputLayer, or the first layer of a Sequential that has none.
absl::StatusOr<Fact> DeclaredInput(const Layer& layer, const Layer& model);

// Refuses any option of an InputLayer that DeclaredInput does not read.
absl::Status CheckInputOptions(const Layer& input);

// A value as an inner model takes it: in its InputLayer's type, and with a last axis of size one
// added or dropped if that gives its rank.
Value Conformed(Value value, const Layer& input);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_INPUT_LAYER_H_
