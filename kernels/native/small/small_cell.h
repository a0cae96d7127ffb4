#ifndef INFER_KERNELS_NATIVE_SMALL_SMALL_CELL_H_
#define INFER_KERNELS_NATIVE_SMALL_SMALL_CELL_H_

#include <memory>

#include "kernels/kernel.h"
#include "kernels/panel_matrix.h"
#include "ops/product/recurrent.h"

namespace infer {

// Whether a CellWalk computes these sequences, and faster than products over all of them would.
bool IsSmallCell(const op::Recurrent& op, Facts in, int64_t batch);

// How a CellWalk wants the recurrent weights, and those of a request in that form.
PlainLayout CellLayout(const op::Recurrent& op, int64_t units);
absl::StatusOr<std::shared_ptr<const PanelMatrix>> CellPanels(const KernelRequest& request);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_SMALL_SMALL_CELL_H_
