#ifndef INFER_PLAN_WIDEN_CONVS_H_
#define INFER_PLAN_WIDEN_CONVS_H_

#include "passes/rewriter.h"
#include "plan/target.h"

namespace infer {

// A rule for a Conv whose groups have too few output channels to fill a vector. It joins groups, or
// takes neighbouring pixels as the channels of one, with zeros where the filter then reaches too
// far. Those zeros spread a NaN.
Expr WidenConv(const Target& target, Rewriter& rewriter, const Node& node, const Fact& result);

}  // namespace infer

#endif  // INFER_PLAN_WIDEN_CONVS_H_
