#ifndef INFER_IMPORT_ONNX_OPS_HEADS_H_
#define INFER_IMPORT_ONNX_OPS_HEADS_H_

#include <cstdint>

#include "import/onnx/ops/site.h"

// What the ops of attention share.
namespace infer::onnx {

// [batch, tokens, heads * size] as [batch, tokens, heads, size], and back.
Expr SplitHeads(Expr x, int64_t heads);
Expr MergeHeads(Expr x);
Expr SwapTokensAndHeads(Expr x);

// x times the node's `scale`, or without one, over the root of the query's last dimension.
Expr ScaleByHeadSize(const Site& site, Expr x, Expr query);

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_OPS_HEADS_H_
