#ifndef INFER_SRC_PASSES_FOLD_H_
#define INFER_SRC_PASSES_FOLD_H_

#include "graph/builder.h"

namespace infer {

// A context whose builders fold constants with the reference kernels. A result much larger than its
// operands, or slow to compute, is left to the plan.
BuildContext FoldingContext(const Limits& limits = {});

}  // namespace infer

#endif  // INFER_SRC_PASSES_FOLD_H_
