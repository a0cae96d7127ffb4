#ifndef INFER_IMPORT_ONNX_OPS_NIBBLES_H_
#define INFER_IMPORT_ONNX_OPS_NIBBLES_H_

#include <cstdint>

#include "import/onnx/ops/site.h"

// Constants of int4 and uint4, as the operands of a BlockDequantize.
namespace infer::onnx {

// An input of 4-bit integers with a byte for each. It may be missing.
Expr NibblesIn(const Site& site, int index);

// Packs each row of `nibbles` into whole blocks, with int4 shifted up by 8.
Expr CodesOf(Expr nibbles, int64_t block);
// The zero points to go with those codes. `zeros` may be missing, and so may the result.
Expr ZerosFor(Expr nibbles, Expr zeros, Expr scales);

// DequantizeLinear, for a node whose first input is of 4-bit integers.
Expr DequantizeNibbles(const Site& site);

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_OPS_NIBBLES_H_
