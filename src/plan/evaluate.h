#ifndef INFER_SRC_PLAN_EVALUATE_H_
#define INFER_SRC_PLAN_EVALUATE_H_

#include "graph/folding.h"

namespace infer {

// A context whose builders fold constants with the reference kernels.
BuildContext FoldingContext(const Limits& limits = {}, Folding folding = Folding::kCheap);

}  // namespace infer

#endif  // INFER_SRC_PLAN_EVALUATE_H_
