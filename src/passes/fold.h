#ifndef INFER_SRC_PASSES_FOLD_H_
#define INFER_SRC_PASSES_FOLD_H_

#include "graph/builder.h"

namespace infer {

enum class Folding : uint8_t {
  kKeepQuantized,  // As kCheap, but quantised weights stay so, for the rule that looks for them.
  kCheap,  // A result much larger than its operands, or slow to compute, is left to the plan.
  kEverything,
};

// A context whose builders fold constants with the reference kernels.
BuildContext FoldingContext(const Limits& limits = {}, Folding folding = Folding::kCheap);

}  // namespace infer

#endif  // INFER_SRC_PASSES_FOLD_H_
