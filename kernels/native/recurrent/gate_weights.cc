#include "kernels/native/recurrent/gate_weights.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/weight_store.h"

namespace infer {

absl::StatusOr<GateWeights> GateWeights::Pack(const KernelRequest& request, int operand,
                                              int64_t first, int64_t count) {
  // Rows this long can be skipped one at a time without confusing the prefetcher.
  constexpr int64_t kWidest = 128;
  const Fact& weights = request.in[operand];
  const auto pack = [&]() -> absl::StatusOr<PanelMatrix> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain, request.store.Plain(weights));
    const int64_t depth = weights.dim(1);
    return PanelMatrix::Pack(PlainLayout::OfMatrix({count, depth}, /*transposed=*/true),
                             plain->values<float>().data() + first * depth,
                             RoundUp(CeilDiv(count, CeilDiv(count, kWidest)), simd::kGroup));
  };
  const FormKey key = {"gates", {first, count}};
  const auto restore = [](const PanelMatrix& form, void* plain) {
    form.Unpack(static_cast<float*>(plain));
  };
  INFER_ASSIGN_OR_RETURN(auto panels,
                         count == weights.dim(0)
                             ? FormOf<PanelMatrix>(request, operand, key, pack, restore)
                             : FormOf<PanelMatrix>(request, operand, key, pack));
  return GateWeights(request.cpu.isa, std::move(panels));
}

GateWeights::GateWeights(Isa isa, std::shared_ptr<const PanelMatrix> panels)
    : panels_(std::move(panels)),
      gemm_(isa),
      blend_(simd::BlendRoutineFor(isa)),
      add_(simd::BinaryRoutineFor(isa, op::BinaryKind::kAdd)) {}

void GateWeights::Apply(const float* in, int64_t rows, const float* bias, ResizeTaps::Tap* taps,
                        float* out) const {
  const int64_t depth = panels_->layout().channels;
  const int64_t columns = panels_->layout().columns;
  const int64_t width = panels_->width();
  // One row's time is that of reading the weights, and those that meet a zero need not be read.
  if (rows == 1 && panels_->finite()) {
    size_t count = 0;
    for (int64_t k = 0; k < depth; ++k) {
      taps[count] = {k, in[k]};
      count += static_cast<size_t>(in[k] != 0);
    }
    for (int64_t i = 0; i < panels_->panels(); ++i) {
      blend_(panels_->f32_panel(0, i), {taps, count}, width, /*accumulates=*/false,
             out + i * width);
    }
    if (bias != nullptr) add_({out, 0, false}, {bias, 0, false}, out, columns, 1);
    return;
  }
  for (int64_t column = 0; column < columns; column += width) {
    gemm_.Run({.rows = rows,
               .columns = std::min(width, columns - column),
               .depth = depth,
               .a = in,
               .a_stride = depth,
               .b = panels_->SideFrom(0, column / width),
               .c = out + column,
               .c_stride = pitch(),
               .epilogue = simd::TileEpilogue{bias}.At(0, column)});
  }
}

}  // namespace infer
