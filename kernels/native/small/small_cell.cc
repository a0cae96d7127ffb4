#include "kernels/native/small/small_cell.h"

#include <cmath>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/small/cell_simd.h"

namespace infer {

bool IsSmallCell(const op::Recurrent& op, Facts in, int64_t batch) {
  using enum op::UnaryKind;
  constexpr int64_t kUnitsForAnyBatch = 32;
  const int64_t units = in[2].dim(1);
  const bool usual =
      op.cell == op::CellKind::kSimple ? op.f.kind == kTanh
      : op.cell == op::CellKind::kGru
          ? op.f.kind == kSigmoid && op.g.kind == kTanh && op.linear_before_reset
          : op.f.kind == kSigmoid && op.g.kind == kTanh && op.h.kind == kTanh && !op.input_forget;
  return usual && std::isinf(op.clip) && !in.has(4) && !in.has(7) && units > 0 &&
         (units <= kUnitsForAnyBatch || (units <= simd::kMostCellUnits && batch <= 2));
}

PlainLayout CellLayout(const op::Recurrent& op, int64_t units) {
  return PlainLayout::OfFilter({op.gates() * units, units}, op.gates());
}

absl::StatusOr<std::shared_ptr<const PanelMatrix>> CellPanels(const KernelRequest& request) {
  const op::Recurrent& op = *request.op.As<op::Recurrent>();
  const auto pack = [&]() -> absl::StatusOr<PanelMatrix> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                           request.store.Plain(request.in[2]));
    return PanelMatrix::Pack(CellLayout(op, request.in[2].dim(1)), plain->values<float>().data());
  };
  return FormOf<PanelMatrix>(
      request, 2, {"cell"}, pack,
      [](const PanelMatrix& panels, void* plain) { panels.Unpack(static_cast<float*>(plain)); });
}

}  // namespace infer
