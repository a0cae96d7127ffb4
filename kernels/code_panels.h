#ifndef INFER_KERNELS_CODE_PANELS_H_
#define INFER_KERNELS_CODE_PANELS_H_

#include "absl/status/statusor.h"
#include "kernels/panel_matrix.h"
#include "ops/product/block_codes.h"

namespace infer {

// Whether each dword of a column's codes lies within one block and within the row.
bool FitsCodePanels(const op::BlockDequantize& op, Facts in);

// The op's constant operands as compact panels, with a column for each row of its result.
absl::StatusOr<PanelMatrix> PackCodes(const op::BlockDequantize& op, Facts in);

}  // namespace infer

#endif  // INFER_KERNELS_CODE_PANELS_H_
