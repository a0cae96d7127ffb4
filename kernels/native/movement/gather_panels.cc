// An embedding whose table lies in panels: one of codes, or one that is tied to a dense layer.

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/native/factories.h"
#include "kernels/picks.h"
#include "kernels/range_kernel.h"
#include "kernels/weight_store.h"
#include "ops/movement/indexing.h"

namespace infer {

MadeKernel MakePanelGather(const KernelRequest& request) {
  const auto* gather = request.op.As<op::Gather>();
  if (gather == nullptr || request.in[0].rank() != 2 || gather->axis % 2 != 0) return nullptr;
  std::shared_ptr<const PanelMatrix> table = request.store.Panels(request.in[0]);
  if (table == nullptr) table = request.store.CompactPanels(request.in[0]);
  if (table == nullptr || table->layout() != PlainLayout::OfMatrix(request.in[0].shape, true))
    return nullptr;

  const int64_t size = table->layout().channels;
  auto kernel = RangeKernel::Create(request, "gather panels", Backend::kNative);
  kernel->mutable_traits().absorbed = 0b1;
  kernel->AddPhase(
      request.in[1].count(), CostOf(table->panel_bytes()),
      [table, size, type = request.in[1].type](const Call& call, int64_t begin, int64_t end) {
        const int64_t rows = table->layout().columns;
        for (int64_t i = begin; i < end; ++i) {
          const int64_t index = LoadInteger(type, call.inputs[1], i);
          if (index < (IsUnsigned(type) ? 0 : -rows) || index >= rows) {
            return IndexOutOfRange(type, index, rows);
          }
          table->UnpackColumn(index < 0 ? index + rows : index, call.out() + i * size);
        }
        return absl::OkStatus();
      });
  return kernel;
}

}  // namespace infer
