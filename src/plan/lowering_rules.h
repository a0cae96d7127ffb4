#ifndef INFER_PLAN_LOWERING_RULES_H_
#define INFER_PLAN_LOWERING_RULES_H_

#include "passes/rewriter.h"

// Rules that fit a sized graph to the native kernels, one file each.
namespace infer {

// Makes one Move of a run of Transposes, Slices and Expands, and the views between them.
Expr ComposeMoves(Rewriter& rewriter, const Node& node, const Fact& result);

// Has a Resize read its picture where it lies, through crops and a Cast from bytes. Bytes are
// interpolated as f32.
Expr ResizeThroughViews(Rewriter& rewriter, const Node& node, const Fact& result);

// A reduction over axes that are no neighbours, or a pool over three, as one after another.
Expr SeparateAxes(Rewriter& rewriter, const Node& node, const Fact& result);

// Adds two quantised tensors with no reals in memory.
Expr SumOnGrids(Rewriter& rewriter, const Node& node, const Fact& result);
// The same for a factor for each channel, and for the mean of an image.
Expr ScaleOnGrids(Rewriter& rewriter, const Node& node, const Fact& result);
Expr MeanOnGrid(Rewriter& rewriter, const Node& node, const Fact& result);

}  // namespace infer

#endif  // INFER_PLAN_LOWERING_RULES_H_
