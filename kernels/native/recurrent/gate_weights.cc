#include "kernels/native/recurrent/gate_weights.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/movement/transpose_simd.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

// Rows this long can be skipped one at a time without confusing the prefetcher.
constexpr int64_t kWidestPanel = 128;

}  // namespace

Region<float> AddPacking(RangeKernel& kernel, Isa isa, int operand, int64_t first,
                         const PlainLayout& layout, int64_t width) {
  const int64_t panels = CeilDiv(layout.columns, width);
  const int64_t depth = layout.channels;
  const Region<float> packed = kernel.AddWorkspace<float>(layout.groups * panels * depth * width);
  const simd::TransposeRoutine transpose = simd::TransposeRoutineFor(isa);
  kernel.AddPhase(
      layout.groups * panels, CostOf(8, depth, width),
      [=](const Call& call, int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const int64_t column = i % panels * width;
          const int64_t columns = std::min(width, layout.columns - column);
          float* panel = packed.In(call.workspace) + i * depth * width;
          if (columns < width) std::fill_n(panel, depth * width, 0.0F);
          transpose(call.in(operand) + first + i / panels * layout.group_stride + column * depth,
                    depth, columns, depth, panel, width);
        }
      });
  return packed;
}

absl::StatusOr<GateWeights> GateWeights::Of(const KernelRequest& request, int operand,
                                            int64_t first, int64_t count, int64_t rows,
                                            RangeKernel& kernel) {
  const Fact& weights = request.in[operand];
  GateWeights gates(request.cpu.isa, operand, first, count, weights.dim(1));
  const PlainLayout layout = PlainLayout::OfMatrix({count, gates.depth_}, /*transposed=*/true);
  if (!weights.is_constant()) {
    if (PaysToPack(rows)) {
      gates.packed_ =
          AddPacking(kernel, request.cpu.isa, operand, first * gates.depth_, layout, gates.width_);
    }
    return gates;
  }
  kernel.mutable_traits().absorbed |= 1U << operand;
  const auto pack = [&]() -> absl::StatusOr<PanelMatrix> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain, request.store.Plain(weights));
    return PanelMatrix::Pack(layout, plain->values<float>().data() + first * gates.depth_,
                             gates.width_);
  };
  const FormKey key = {"gates", {first, count}};
  const auto restore = [](const PanelMatrix& form, void* plain) {
    form.Unpack(static_cast<float*>(plain));
  };
  INFER_ASSIGN_OR_RETURN(gates.panels_,
                         count == weights.dim(0)
                             ? FormOf<PanelMatrix>(request, operand, key, pack, restore)
                             : FormOf<PanelMatrix>(request, operand, key, pack));
  return gates;
}

GateWeights::GateWeights(Isa isa, int operand, int64_t first, int64_t columns, int64_t depth)
    : operand_(operand),
      first_(first),
      columns_(columns),
      depth_(depth),
      width_(RoundUp(CeilDiv(columns, CeilDiv(columns, kWidestPanel)), simd::kGroup)),
      gemm_(isa),
      dot_(simd::DotRoutineFor(isa)),
      blend_(simd::BlendRoutineFor(isa)),
      add_(simd::BinaryRoutineFor(isa, op::BinaryKind::kAdd)) {}

// One row's time is that of reading the weights, and those that meet a zero need not be read.
void GateWeights::ApplyToNonZeros(const float* in, const float* bias, ResizeTaps::Tap* taps,
                                  float* out) const {
  size_t count = 0;
  for (int64_t k = 0; k < depth_; ++k) {
    taps[count] = {k, in[k]};
    count += static_cast<size_t>(in[k] != 0);
  }
  for (int64_t i = 0; i < panels_->panels(); ++i) {
    blend_(panels_->f32_panel(0, i), {taps, count}, width_, /*accumulates=*/false,
           out + i * width_);
  }
  if (bias != nullptr) add_({out, 0, false}, {bias, 0, false}, out, columns_, 1);
}

void GateWeights::Apply(const Call& call, const float* in, int64_t rows, const float* bias,
                        ResizeTaps::Tap* taps, float* out) const {
  if (rows == 1 && panels_ != nullptr && panels_->finite())
    return ApplyToNonZeros(in, bias, taps, out);
  simd::Product product = {.rows = rows,
                           .columns = columns_,
                           .depth = depth_,
                           .a = in,
                           .a_stride = depth_,
                           .c = out,
                           .c_stride = pitch(),
                           .epilogue = {bias}};
  const float* panels = panels_ != nullptr ? panels_->f32_panel(0, 0)
                        : packed_          ? packed_->In(call.workspace)
                                           : nullptr;
  if (panels == nullptr) {
    product.b = RightSide::OfFloats(call.in(operand_) + first_ * depth_, depth_, 0);
    return dot_(product);
  }
  for (int64_t column = 0; column < columns_; column += width_) {
    product.columns = std::min(width_, columns_ - column);
    product.b = RightSide::OfFloats(panels + column * depth_, width_, simd::kGroup);
    product.c = out + column;
    product.epilogue = simd::TileEpilogue{bias}.At(0, column);
    gemm_.Run(product);
  }
}

}  // namespace infer
