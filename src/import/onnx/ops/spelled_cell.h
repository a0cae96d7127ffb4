#ifndef INFER_SRC_IMPORT_ONNX_OPS_SPELLED_CELL_H_
#define INFER_SRC_IMPORT_ONNX_OPS_SPELLED_CELL_H_

#include <array>
#include <functional>

#include "graph/expr.h"
#include "ops/product/recurrent.h"

namespace infer::onnx {

using CellFunction = std::function<Expr(Expr)>;

// What op::Recurrent gives for its eight operands, but with any functions as f, g and h. It is a
// loop of products, and so much slower.
Exprs SpellOutCell(const op::Recurrent& cell, const std::array<CellFunction, 3>& functions,
                   const Exprs& operands);

}  // namespace infer::onnx

#endif  // INFER_SRC_IMPORT_ONNX_OPS_SPELLED_CELL_H_
