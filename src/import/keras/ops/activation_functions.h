#ifndef INFER_SRC_IMPORT_KERAS_OPS_ACTIVATION_FUNCTIONS_H_
#define INFER_SRC_IMPORT_KERAS_OPS_ACTIVATION_FUNCTIONS_H_

#include <cstdint>
#include <optional>

#include "graph/expr.h"

// The activations that take arguments or several ops, for layers and inline ops alike.

namespace infer::keras {

// Keras's relu, with all its arguments.
Expr Rectified(Expr x, double slope, std::optional<double> cap, double threshold);
Expr Celu(Expr x, double alpha);
Expr Glu(Expr x, int64_t axis);
Expr HardShrink(Expr x, double threshold);
Expr SoftShrink(Expr x, double threshold);
Expr SparsePlus(Expr x);
Expr SquarePlus(Expr x, double b);
// Before Keras 3.16 the threshold came from the running sums of the largest values, and the result
// did not add up to one. Models were trained with that.
Expr Sparsemax(Expr x, int64_t axis, bool from_running_sums);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_ACTIVATION_FUNCTIONS_H_
