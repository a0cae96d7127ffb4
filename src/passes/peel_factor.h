#ifndef INFER_SRC_PASSES_PEEL_FACTOR_H_
#define INFER_SRC_PASSES_PEEL_FACTOR_H_

#include "passes/rewriter.h"

namespace infer {

// If `id` is another value times a constant, makes it that value and multiplies `factor`.
bool PeelFactor(Rewriter& r, ValueId& id, double& factor);

}  // namespace infer

#endif  // INFER_SRC_PASSES_PEEL_FACTOR_H_
