#ifndef INFER_SRC_PLAN_ATTENTION_VIEWS_H_
#define INFER_SRC_PLAN_ATTENTION_VIEWS_H_

#include "passes/rewriter.h"

namespace infer {

// A rule for a sized graph. It makes a StridedAttention of each Attention, and gives that the
// changes of layout and the constant factors around it.
Expr ReadAttentionThroughViews(Rewriter& rewriter, const Node& node, const Fact& result);

}  // namespace infer

#endif  // INFER_SRC_PLAN_ATTENTION_VIEWS_H_
