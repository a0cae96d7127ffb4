#ifndef INFER_PLAN_VIEW_ALGEBRA_H_
#define INFER_PLAN_VIEW_ALGEBRA_H_

#include <optional>

#include "kernels/lowered_ops.h"
#include "passes/rewriter.h"

namespace infer {

// `view` is of a node's result. Gives the same view of its first operand, if the node only moves
// elements and no axis of the view runs across two that it has reordered.
std::optional<lowered::MatrixView> ViewThrough(Rewriter& r, const Node& node,
                                               const lowered::MatrixView& view);

// The same, but a static view's axes may be split to fit.
std::optional<lowered::MatrixView> SplitViewThrough(Rewriter& r, const Node& node,
                                                    lowered::MatrixView view);

}  // namespace infer

#endif  // INFER_PLAN_VIEW_ALGEBRA_H_
