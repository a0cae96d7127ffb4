#ifndef INFER_SRC_IMPORT_KERAS_OPS_CELLS_H_
#define INFER_SRC_IMPORT_KERAS_OPS_CELLS_H_

#include "import/keras/ops/layer_call.h"

namespace infer::keras {

// What a cell makes of a sequence.
struct CellRun {
  // [batch, steps, ...]. A masked step repeats the output before it, which at the start is zero.
  Expr outputs;
  Expr last;  // The last of those.
  Exprs states;
};

// `cell` is a cell, a stack of them, or a layer such as LSTM that holds its cell's options itself.
// x and the mask start with [batch, steps]. The mask may be left out, and `states` empty for zeros.
CellRun RunCell(const LayerCall& cell, Expr x, const Exprs& states, Expr mask);

// The states that it starts from on such an x.
Exprs ZeroStates(const LayerCall& cell, Expr x);

// A mask with axes added at its end, up to the rank of x.
Expr MaskFor(Expr x, Expr mask);

Expr SwapFirstAxes(Expr x);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_CELLS_H_
