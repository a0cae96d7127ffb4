#ifndef INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_
#define INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "graph/expr.h"
#include "import/kit/idioms.h"

// TensorFlow graphs take a whole shape apart to get at one dimension, so an unknown batch size
// would hide all the others. These see through that arithmetic.

namespace infer {

using KnownInts = std::vector<std::optional<int64_t>>;

// An entry for each element of a short integer vector or a scalar, and none for any other value.
KnownInts KnownIntsOf(Expr x);

// A constant if every element is known, and otherwise x.
Expr FoldKnownInts(Expr x);

// A Reshape whose result has the dimensions that are known among the entries of `shape`.
Expr ReshapeKnowing(Expr x, Expr shape);
inline Expr ReshapeDims(Expr x, std::initializer_list<DimsPart> parts) {
  return ReshapeKnowing(x, JoinDims(x.builder(), parts));
}

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_KNOWN_INTS_H_
