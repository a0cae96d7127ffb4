#ifndef INFER_SRC_IMPORT_KIT_EINSUM_H_
#define INFER_SRC_IMPORT_KIT_EINSUM_H_

#include <string>

#include "graph/expr.h"

namespace infer {

// NumPy's einsum, of at least one operand. An operand with an ellipsis needs a known rank.
Expr Einsum(std::string equation, const Exprs& operands);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_EINSUM_H_
