// Dense layers and convolutions whose weights stay 16 bits wide or less, and widen as they are
// used.
#include <algorithm>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/native/convolution/direct_conv.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/widen_simd.h"
#include "kernels/native/simd/streams.h"
#include "kernels/regions.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

using simd::kGroup;

// A block of a few panels is widened into the scratch, where the f32 tiles of all rows read it.
class CompactConv final : public DirectConv {
 public:
  CompactConv(const KernelRequest& request, const Linear& shape,
              const std::shared_ptr<const PanelMatrix>& weights)
      : DirectConv(request, shape, weights, MacroKernel(request.cpu.isa)),
        packing_(weights->packing()),
        widen_(simd::WidenRoutinesFor(request.cpu.isa, packing_).widen) {
    traits_.name = shape.is_pointwise() ? "compact dense" : "compact conv";
    rows_.weight_bytes = static_cast<int64_t>(weights->bytes());
    const int64_t depth = std::min(shape.weights.rows(), MacroKernel::kMostDepth * 5 / 4);
    widened_ = AddRegion<float>(traits_.scratch_bytes,
                                gemm().micro_kernels().tile_groups * kGroup * depth);
  }

 private:
  void MultiplyBlock(const Call& call, const simd::Product& product, const RightSide& start,
                     int64_t first, const Lookahead& /*ahead*/,
                     const Epilogue* epilogue) const override {
    const int64_t rows = product.segment_count * product.depth;
    const int64_t width = gemm().micro_kernels().tile_groups * kGroup;
    float* widened = widened_.In(call.scratch);
    simd::Product part = product;
    part.b = RightSide::OfFloats(widened, kGroup, rows * kGroup);
    // The stretch of a panel that holds these rows.
    const int64_t unit = std::max(packing_.block_steps, 1);
    const int64_t begin = packing_.Bytes(first / packing_.depth / unit * unit, kGroup);
    const int64_t end = packing_.Bytes(RoundUp((first + rows) / packing_.depth, unit), kGroup);
    int64_t activated = 0;
    for (int64_t column = 0; column < product.columns; column += width) {
      part.columns = std::min(width, product.columns - column);
      part.c = product.c + column;
      part.epilogue = product.epilogue.At(0, column);
      for (int64_t at = 0; at < part.columns; at += kGroup)
        widen_(packing_, start.At(0, (column + at) / kGroup).data, first, rows,
               widened + at * rows);
      simd::Prefetch next;
      int runs = 0;
      for (int64_t at = column + width; at < std::min(column + 2 * width, product.columns);
           at += kGroup) {
        const auto* panel = reinterpret_cast<const char*>(start.At(0, at / kGroup).data);
        next.runs[runs++] = {panel + begin, panel + end};
      }
      next.runs[runs] = {};
      next.bytes_per_step = 64;
      gemm().micro_kernels().multiply(part, &next);
      Interruption::Report(part.rows * rows * part.columns / kGroup);
      const int64_t done = column + part.columns;
      if (epilogue == nullptr || (done < product.columns && done - activated < 64)) continue;
      epilogue->Activate(product.c + activated, product.rows, done - activated, product.c_stride);
      activated = done;
    }
  }

  Packing packing_;
  decltype(simd::WidenRoutines::widen) widen_;
  Region<float> widened_;
};

// With so few rows, each widens the weights for itself, in registers.
class CompactRows final : public LinearKernel {
 public:
  static constexpr int64_t kMostRows = 2;

  CompactRows(const KernelRequest& request, const Linear& shape,
              std::shared_ptr<const PanelMatrix> weights)
      : LinearKernel(request, shape, "compact matvec"),
        weights_(std::move(weights)),
        routines_(simd::WidenRoutinesFor(request.cpu.isa, weights_->packing())) {
    traits_.chunks = {ChunksForStreams(shape.multiplies() / 4, weights_->panels(), request.cpu)};
    rows_.out_count = 0;
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval panels = Share(weights_->panels(), traits_.chunks[0], chunk);
    const int64_t depth = shape_.weights.channels;
    const int64_t end = std::min(panels.end * kGroup, shape_.weights.columns);
    const int64_t apart =
        routines_.multiply_streams != nullptr ? panels.size() / simd::kStreamsAtOnce : 0;
    float sums[simd::kStreamsAtOnce * kGroup];
    for (int64_t panel = panels.begin; panel < panels.begin + apart; ++panel) {
      for (int64_t row = 0; row < shape_.pixels(); ++row) {
        routines_.multiply_streams(weights_->panel(0, panel), apart * weights_->panel_bytes(),
                                   depth, call.in(0) + row * depth, sums);
        for (int stream = 0; stream < simd::kStreamsAtOnce; ++stream)
          Finish(call, row, panel + stream * apart, sums + stream * kGroup);
      }
    }
    for (int64_t panel = panels.begin + apart * simd::kStreamsAtOnce; panel < panels.end; ++panel) {
      for (int64_t row = 0; row < shape_.pixels(); ++row) {
        routines_.multiply_row(weights_->packing(), weights_->panel(0, panel), depth,
                               call.in(0) + row * depth, sums);
        Finish(call, row, panel, sums);
      }
    }
    epilogue_.Activate(call.out() + panels.begin * kGroup, shape_.pixels(),
                       end - panels.begin * kGroup, pitch_);
    return absl::OkStatus();
  }

  // It is in no chain.
  void ComputeRows(const Call& /*call*/, const Band& /*band*/) const override {}

 private:
  void Finish(const Call& call, int64_t row, int64_t panel, const float* sums) const {
    const int64_t column = panel * kGroup;
    const simd::TileEpilogue tile = epilogue_.TileAt(call, row, column);
    float* out = call.out() + row * pitch_ + column;
    for (int64_t i = 0; i < std::min(kGroup, shape_.weights.columns - column); ++i) {
      const float sum = sums[i] + (tile.bias != nullptr ? tile.bias[i] : 0) +
                        (tile.residual != nullptr ? tile.residual[i] : 0);
      out[i] = std::min(std::max(sum, tile.low), tile.high);
    }
  }

  std::shared_ptr<const PanelMatrix> weights_;
  const simd::WidenRoutines& routines_;
};

}  // namespace

MadeKernel MakeCompactLinear(const KernelRequest& request, const Linear& shape) {
  const std::shared_ptr<const PanelMatrix> weights = request.store.CompactPanels(request.in[1]);
  if (weights == nullptr || weights->layout() != shape.weights) return nullptr;
  if (shape.is_pointwise() && shape.pixels() <= CompactRows::kMostRows &&
      shape.weights.groups == 1 && shape.weights.channels <= 1 << 18)
    return request.New<CompactRows>(request, shape, weights);
  if (!shape.is_pointwise()) {
    if (MadeKernel kernel = MakeBestWinograd(request, shape); !kernel.ok() || *kernel != nullptr)
      return kernel;
  }
  if (!DirectConv::Takes(shape, request.cpu)) return nullptr;
  return request.New<CompactConv>(request, shape, weights);
}

}  // namespace infer
