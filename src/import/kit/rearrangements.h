#ifndef INFER_SRC_IMPORT_KIT_REARRANGEMENTS_H_
#define INFER_SRC_IMPORT_KIT_REARRANGEMENTS_H_

#include <cstdint>

#include "graph/expr.h"
#include "import/kit/dims.h"
#include "ops/movement/movement.h"

// Cutting, joining, padding and reordering along axes.

namespace infer {

Expr Reverse(Expr x, int64_t axis);
// Exactly the slice at an index, without its axis.
Expr Pick(Expr x, int64_t axis, int64_t index);
// Zeros before and after one axis. Negative sizes crop.
Expr PadAxis(Expr x, int64_t axis, DimsPart before, DimsPart after);
// The coordinates of the non-zero elements, a row for each.
Expr FindNonZero(Expr x);

// A new axis of `depth` scalars `off`, with `on` at each i64 index that lies within it.
Expr MarkIndices(Expr indices, Expr depth, int64_t axis, Expr on, Expr off);

Expr ChannelsLast(Expr x, int rank);
Expr ChannelsFirst(Expr x, int rank);

// `pads` is [axes, 2], for the axes from `first_axis` on. `value` may be left out.
Expr Pad(Expr x, Expr pads, op::PadMode mode = op::PadMode::kConstant, Expr value = {},
         int64_t first_axis = 0);
Expr Stack(const Exprs& parts, int64_t axis);
Exprs Unstack(Expr x, int64_t axis, int64_t count);
Exprs SplitEvenly(Expr x, int64_t axis, int64_t count);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_REARRANGEMENTS_H_
