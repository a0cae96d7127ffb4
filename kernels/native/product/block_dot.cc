// Dense layers whose weights are integer codes, and whose activations may be rounded to int8.

#include <algorithm>
#include <memory>
#include <utility>

#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/block_dot_simd.h"
#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/product/linear.h"
#include "kernels/regions.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

using simd::kGroup;
using simd::RoundedBlock;

// A first phase rounds the rows. One row is rounded by each thread for itself, which costs less
// than waiting for another.
class BlockDot final : public LinearKernel {
 public:
  BlockDot(const KernelRequest& request, const Linear& shape,
           std::shared_ptr<const PanelMatrix> weights, const simd::BlockDotRoutines& routines)
      : LinearKernel(request, shape, shape.pixels() == 1 ? "i8 block matvec" : "i8 block dense"),
        weights_(std::move(weights)),
        routines_(routines),
        blocks_(CeilDiv(shape.weights.channels, RoundedBlock::kSize)),
        tiles_(CeilDiv(shape.pixels(), routines.tile_rows)) {
    const Cpu& cpu = request.cpu;
    rows_.out_count = 0;
    if (shape.pixels() == 1) {
      traits_.cycles = static_cast<double>(weights_->bytes()) / cpu.memory_bytes_per_cycle;
      column_blocks_ = ChunksForStreams(traits_.cycles, weights_->panels(), cpu);
      traits_.chunks = {column_blocks_};
      rounded_ = AddRegion<RoundedBlock>(traits_.scratch_bytes, blocks_);
      return;
    }
    // Each panel reads a chunk's rows again, from the second-level cache.
    const auto tile_bytes = routines.tile_rows * blocks_ * int64_t{sizeof(RoundedBlock)};
    row_blocks_ = CeilDiv(tiles_, std::max<int64_t>(cpu.l2 / 2 / tile_bytes, 1));
    const double cycles = shape.multiplies() * cpu.cycles_per_multiply() / 2;
    column_blocks_ = ChunksFor(cycles / static_cast<double>(row_blocks_), weights_->panels(), cpu);
    traits_.chunks = {ChunksFor(CostOfRounding(), shape.pixels(), cpu),
                      row_blocks_ * column_blocks_};
    rounded_ = AddRegion<RoundedBlock>(traits_.workspace_bytes, shape.pixels() * blocks_);
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    const int64_t rows = shape_.pixels();
    RoundedBlock* rounded = rounded_.In(rows == 1 ? call.scratch : call.workspace);
    if (rows == 1) {
      if (!call.continues) Round(call, {0, 1}, rounded);
    } else if (phase == 0) {
      Round(call, Share(rows, traits_.chunks[0], chunk), rounded);
      return absl::OkStatus();
    }
    const Interval tiles = Share(tiles_, row_blocks_, chunk / column_blocks_);
    Multiply(call, rounded,
             {tiles.begin * routines_.tile_rows, std::min(tiles.end * routines_.tile_rows, rows)},
             Share(weights_->panels(), column_blocks_, chunk % column_blocks_));
    return absl::OkStatus();
  }

  // It is in no chain.
  void ComputeRows(const Call& /*call*/, const Band& /*band*/) const override {}

 private:
  double CostOfRounding() const { return 32 * static_cast<double>(shape_.pixels() * blocks_); }

  void Round(const Call& call, Interval rows, RoundedBlock* rounded) const {
    const int64_t depth = shape_.weights.channels;
    for (int64_t row = rows.begin; row < rows.end; ++row)
      routines_.round(weights_->packing(), call.in(0) + row * depth, depth,
                      rounded + row * blocks_);
  }

  void Multiply(const Call& call, const RoundedBlock* rounded, Interval rows,
                Interval panels) const {
    const int64_t column = panels.begin * kGroup;
    const int64_t columns = std::min(panels.end * kGroup, shape_.weights.columns) - column;
    float* out = call.out() + rows.begin * pitch_ + column;
    routines_.multiply({.packing = &weights_->packing(),
                        .panels = weights_->panel(0, panels.begin),
                        .panel_bytes = weights_->panel_bytes(),
                        .a = rounded + rows.begin * blocks_,
                        .rows = rows.size(),
                        .blocks = blocks_,
                        .columns = columns,
                        .c = out,
                        .c_stride = pitch_,
                        .epilogue = epilogue_.TileAt(call, rows.begin, column)});
    epilogue_.Activate(out, rows.size(), columns, pitch_);
  }

  std::shared_ptr<const PanelMatrix> weights_;
  const simd::BlockDotRoutines& routines_;
  int64_t blocks_;  // In one row.
  int64_t tiles_;
  int64_t row_blocks_ = 1;
  int64_t column_blocks_ = 1;
  Region<RoundedBlock> rounded_;
};

}  // namespace

MadeKernel MakeBlockDot(const KernelRequest& request, const Linear& shape) {
  const std::shared_ptr<const PanelMatrix> weights = request.store.CompactPanels(request.in[1]);
  if (weights == nullptr || weights->layout() != shape.weights || !shape.is_pointwise() ||
      shape.weights.groups > 1)
    return nullptr;
  const bool is_allowed = request.precision == Precision::kI8 ||
                          (weights->packing().allows_int8 && request.reorder_arithmetic);
  const simd::BlockDotRoutines* routines =
      simd::BlockDotRoutinesFor(request.cpu, weights->packing());
  if (!is_allowed || routines == nullptr) return nullptr;
  return request.New<BlockDot>(request, shape, weights, *routines);
}

}  // namespace infer
