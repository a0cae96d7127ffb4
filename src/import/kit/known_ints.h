#ifndef INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_
#define INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/expr.h"

// TensorFlow graphs take a whole shape apart to get at one dimension, so an unknown batch size
// would hide all the others. These see through that arithmetic.

namespace infer {

using KnownInts = std::vector<std::optional<int64_t>>;

// An entry for each element of a short integer vector or a scalar, and none for any other value.
KnownInts KnownIntsOf(Expr x);

// A constant if every element is known, and otherwise x.
Expr FoldKnownInts(Expr x);

// Reshapes to a constant shape, with -1, where only one entry of `shape` is unknown.
Expr ReshapeKnowing(Expr x, Expr shape);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_
