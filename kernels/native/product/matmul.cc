// Batched and transposed matrix products, both of whose sides are read in their plain form.

#include "ops/product/matmul.h"

#include <algorithm>

#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/strided_product.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

using simd::kGroup;

class BatchedMatMul final : public Kernel {
 public:
  BatchedMatMul(const KernelRequest& request, const op::MatMul& op)
      : gemm_(request.cpu.isa),
        loader_(request.cpu.isa),
        rows_(request.out[0].dim(-2)),
        columns_(request.out[0].dim(-1)),
        depth_(request.in[0].dim(op.transpose_a ? -2 : -1)),
        epilogue_(request.cpu.isa, op.activation, columns_),
        a_{nullptr, op.transpose_a ? 1 : depth_, op.transpose_a ? rows_ : 1},
        b_{nullptr, op.transpose_b ? 1 : columns_, op.transpose_b ? depth_ : 1},
        block_depth_(CeilDiv(depth_, CeilDiv(depth_, MacroKernel::kMostDepth / 2))) {
    const auto batch_of = [](const Fact& fact) {
      return std::span(fact.shape).first(fact.rank() - 2);
    };
    batch_ = batch_of(request.out[0]);
    a_steps_ = BroadcastStrides(batch_of(request.in[0]), batch_);
    b_steps_ = BroadcastStrides(batch_of(request.in[1]), batch_);

    const auto depth = static_cast<double>(depth_);
    const int64_t most_rows = std::min(rows_, MacroKernel::MostRows(2 * block_depth_, request.cpu));
    Cpu share = request.cpu;  // What one matrix of the batch has.
    share.cores = static_cast<int>(CeilDiv(share.cores, Count(batch_)));
    partition_ = ChoosePartition({.rows = rows_,
                                  .most_rows = most_rows,
                                  .groups = CeilDiv(columns_, kGroup),
                                  .tile_groups = gemm_.micro_kernels().tile_groups,
                                  .cycles = depth * kGroup * request.cpu.cycles_per_multiply(),
                                  .row_cycles = depth / 2,
                                  .group_cycles = depth * kGroup / 2},
                                 share);
    const double multiplies = static_cast<double>(request.out[0].count()) * depth;
    traits_ = {.name = "matmul",
               .chunks = {ChunksFor(multiplies * request.cpu.cycles_per_multiply(),
                                    Count(batch_) * partition_.chunks(), request.cpu)},
               .scratch_bytes = (kBlockColumns + most_rows) * block_depth_ * sizeof(float),
               .flops = 2 * multiplies,
               .in_place = Epilogue::kInPlace};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval pieces = Share(Count(batch_) * partition_.chunks(), traits_.chunks[0], chunk);
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const int64_t within = piece % partition_.chunks();
      const Interval groups = Share(CeilDiv(columns_, kGroup), partition_.column_blocks,
                                    within % partition_.column_blocks);
      Compute(call, piece / partition_.chunks(),
              Share(rows_, partition_.row_blocks, within / partition_.column_blocks),
              {groups.begin * kGroup, std::min(groups.end * kGroup, columns_)});
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kBlockColumns = 128;

  void Compute(const Call& call, int64_t matrix, Interval rows, Interval columns) const {
    StridedMatrix a = {call.in(0), a_.row_stride, a_.column_stride};
    StridedMatrix b = {call.in(1), b_.row_stride, b_.column_stride};
    for (int64_t axis = batch_.rank() - 1, rest = matrix; axis >= 0; rest /= batch_[axis--]) {
      a.data += rest % batch_[axis] * a_steps_[axis] * rows_ * depth_;
      b.data += rest % batch_[axis] * b_steps_[axis] * depth_ * columns_;
    }
    auto* scratch = reinterpret_cast<float*>(call.scratch);
    const int64_t row = matrix * rows_ + rows.begin;
    for (int64_t k = 0; k < depth_; k += block_depth_) {
      simd::Product product = {
          .rows = rows.size(), .depth = std::min(block_depth_, depth_ - k), .c_stride = columns_};
      const bool last = k + product.depth == depth_;
      loader_.SetLeft(product, a.At(rows.begin, k), scratch + kBlockColumns * block_depth_);
      for (int64_t column = columns.begin; column < columns.end; column += kBlockColumns) {
        product.columns = std::min(kBlockColumns, columns.end - column);
        product.c = call.out() + row * columns_ + column;
        product.epilogue = epilogue_.TileAt(call, row, column);
        AdaptToDepthBlock(product, k == 0, last);
        loader_.SetRight(product, b.At(k, column), scratch);
        gemm_.Run(product, {}, last ? &epilogue_ : nullptr);
      }
    }
  }

  MacroKernel gemm_;
  SideLoader loader_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  Epilogue epilogue_;
  StridedMatrix a_;  // Only their strides.
  StridedMatrix b_;
  int64_t block_depth_;
  Shape batch_;
  Ints a_steps_;  // In matrices.
  Ints b_steps_;
  Partition partition_;
};

}  // namespace

MadeKernel MakeNativeMatMul(const KernelRequest& request) {
  const auto* matmul = request.op.As<op::MatMul>();
  if (matmul == nullptr || request.in[0].rank() < 2 || request.in[1].rank() < 2 ||
      !Epilogue::Supports(request.cpu.isa, matmul->activation)) {
    return nullptr;
  }
  return request.New<BatchedMatMul>(request, *matmul);
}

}  // namespace infer
