#ifndef INFER_SRC_PASSES_RULES_H_
#define INFER_SRC_PASSES_RULES_H_

#include "passes/rewriter.h"

// The Rewriter's rules, one file each. None changes a result beyond rounding.

namespace infer {

// Drops nodes that do nothing, and merges runs of views and of Concats.
Expr Simplify(Rewriter& rewriter, const Node& node, const Fact& result);

// Moves each Transpose past the ops that follow it until it meets its inverse. Importers wrap every
// channels-first Conv in two, so this is what keeps a whole network channels-last.
Expr SinkTranspose(Rewriter& rewriter, const Node& node, const Fact& result);

// Folds a constant factor for each channel, such as a batch norm's, into the weights before it.
Expr FoldScale(Rewriter& rewriter, const Node& node, const Fact& result);

// Makes a Pad with zeros the padding of the Conv that reads it.
Expr FusePad(Rewriter& rewriter, const Node& node, const Fact& result);

// Finds GELU, SiLU, hard swish and LayerNorm where exporters have spelled them out.
Expr FuseFunctions(Rewriter& rewriter, const Node& node, const Fact& result);

// Makes one op of attention's two products and the softmax between them. For sized graphs only.
Expr FuseAttention(Rewriter& rewriter, const Node& node, const Fact& result);

// Finds x * cos + Concat(-x[half:], x[:half]) * sin. For sized graphs only.
Expr FuseRotary(Rewriter& rewriter, const Node& node, const Fact& result);

// Computes only the part that a Slice keeps, such as a classifier's one token, as far back as
// nothing reads more. A Gather of one constant index becomes a Slice. For sized graphs only.
Expr HoistSlice(Rewriter& rewriter, const Node& node, const Fact& result);

// Softmax and its logarithm, written out with a maximum and a sum.
Expr FuseSoftmax(Rewriter& rewriter, const Node& node, const Fact& result);

// Makes a QuantizedLinear of a product of dequantised values, or of integer sums and their scales.
Expr FuseQuantized(Rewriter& rewriter, const Node& node, const Fact& result);

// Looks a function of one quantised tensor up in a table.
Expr TabulateBytes(Rewriter& rewriter, const Node& node, const Fact& result);

// Makes one product of the taps of a narrow transposed convolution whose windows do not overlap.
Expr TileTransposedConv(Rewriter& rewriter, const Node& node, const Fact& result);

// Gives a QuantizedLinear the bias, residual, activation and changes of type around it.
Expr FuseQuantizedEpilogue(Rewriter& rewriter, const Node& node, const Fact& result);

// Gives a MatMul or Conv the bias, the residual and the activation that follow it.
Expr FuseEpilogue(Rewriter& rewriter, const Node& node, const Fact& result);

}  // namespace infer

#endif  // INFER_SRC_PASSES_RULES_H_
