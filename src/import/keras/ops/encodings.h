#ifndef INFER_SRC_IMPORT_KERAS_OPS_ENCODINGS_H_
#define INFER_SRC_IMPORT_KERAS_OPS_ENCODINGS_H_

#include <cstdint>

#include "graph/expr.h"

// Turning numbers into categories, and categories into vectors.

namespace infer::keras {

// As bools, along a new axis of the result. An index out of range matches nothing.
Expr OneHot(Expr indices, Expr depth, int64_t axis);
// Adds up the weights, which broadcast, of each category along the last axis. Likewise.
Expr CategoryTotals(Expr indices, Expr weights, Expr depth);
// For each value, the i64 count of the sorted boundaries that it is not below.
Expr Bucketized(Expr x, Expr boundaries);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_ENCODINGS_H_
