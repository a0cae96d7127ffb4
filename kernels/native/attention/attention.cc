// Attention, a few rows of one head at a time, so that their scores never leave the cache.

#include "kernels/lowered_ops.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "kernels/native/factories.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/native/product/strided_product.h"
#include "kernels/native/reduction/normalize_simd.h"
#include "kernels/regions.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

class AttentionHeads final : public Kernel {
 public:
  AttentionHeads(const KernelRequest& request, const lowered::StridedAttention& op)
      : scale_(op.scale),
        nan_to_zero_(op.nan_to_zero),
        product_(op.product.values()),
        q_view_(op.q),
        k_view_(op.k),
        v_view_(op.v),
        mask_(op.mask),
        grids_(op.grids),
        bf16_(op.bf16 && simd::Bf16MicroKernelsFor(request.cpu) != nullptr),
        gemm_(grids_  ? simd::Int16MicroKernelsFor(request.cpu.isa)
              : bf16_ ? *simd::Bf16MicroKernelsFor(request.cpu)
                      : simd::F32MicroKernelsFor(request.cpu.isa)),
        round_(simd::ConvertRoutineFor(request.cpu.isa)),
        loader_(request.cpu.isa),
        routines_(simd::NormalizeRoutinesFor(request.cpu.isa)),
        trims_(request.reorder_arithmetic && request.in.has(kMask)),
        rank_(op.product.rank()),
        rows_(product_[rank_ - 2]),
        depth_(q_view_.columns),
        keys_(k_view_.columns),
        width_(product_.back()),
        heads_(Count(product_, 0, rank_ - 2)),
        block_rows_(BlockRowsFor(rows_)),
        blocks_(CeilDiv(rows_, block_rows_)),
        whole_heads_(heads_ % request.cpu.cores == 0 || heads_ >= 8 * int64_t{request.cpu.cores}),
        out_(lowered::MatrixView()) {
    out_.strides.resize(rank_);
    const Ints strides = StridesOf(request.out[0].shape);
    for (int axis = 0; axis < rank_; ++axis) out_.strides[op.perm[axis]] = strides[axis];
    const double scores = static_cast<double>(heads_ * rows_) * static_cast<double>(keys_);
    const double multiplies = scores * static_cast<double>(depth_ + width_);
    traits_ = {.name = grids_  ? "int8 attention"
                       : bf16_ ? "bf16 attention"
                               : "attention",
               .chunks = {ChunksFor(multiplies * request.cpu.cycles_per_multiply() + 2 * scores,
                                    MostChunks(request.cpu.cores), request.cpu)},
               .flops = 2 * multiplies};
    const int64_t block = std::min(rows_, block_rows_);
    q_ = AddRegion<float>(traits_.scratch_bytes, block * depth_);
    k_ = AddRegion<float>(traits_.scratch_bytes, depth_ * PaddedKeys());
    v_ = AddRegion<float>(traits_.scratch_bytes, keys_ * RoundUp(width_, simd::kGroup));
    scores_ = AddRegion<float>(traits_.scratch_bytes, block * PaddedKeys());
    if (grids_) ones_ = AddRegion<float>(traits_.scratch_bytes, std::max(keys_, width_));
    if (in_pairs())
      dwords_ = AddRegion<float>(traits_.scratch_bytes,
                                 std::max({keys_ * Depth(depth_), width_ * Depth(keys_),
                                           block * Depth(std::max(depth_, keys_))}));
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    Interval blocks = Share(whole_heads_ ? heads_ : heads_ * blocks_, traits_.chunks[0], chunk);
    if (whole_heads_) blocks = {blocks.begin * blocks_, blocks.end * blocks_};
    if (grids_) std::fill_n(ones_.In(call.scratch), std::max(keys_, width_), 1.0F);
    const int64_t* lengths = call.in<int64_t>(kLengths);
    for (int64_t head = blocks.begin / blocks_; head * blocks_ < blocks.end; ++head) {
      const int64_t live = lengths != nullptr ? lengths[head / (heads_ / product_[0])] : rows_;
      const Interval rows = {std::max<int64_t>(blocks.begin - head * blocks_, 0) * block_rows_,
                             std::min((blocks.end - head * blocks_) * block_rows_, live)};
      if (rows.size() > 0) Compute(call, head, rows);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kMostBlockRows = 32;
  static constexpr int kMask = 3;
  static constexpr int kLengths = 4;

  // Whole tiles of 6 or 8 rows, unless that leaves the last block very few.
  static int64_t BlockRowsFor(int64_t rows) {
    constexpr int64_t kUsual = 24;
    const int64_t even = CeilDiv(rows, std::max<int64_t>(rows / kUsual, 1));
    return rows % kUsual < 6 && even <= kMostBlockRows ? even : kUsual;
  }

  // Each chunk that starts within a head packs its keys and values again.
  int64_t MostChunks(int64_t cores) const {
    constexpr int64_t kFewestBlocks = 6;
    if (whole_heads_) return heads_;
    const int64_t blocks = heads_ * blocks_;
    return std::min(blocks, std::max<int64_t>(blocks / kFewestBlocks / cores, 1) * cores);
  }

  // A MatrixView at the present sizes.
  struct View {
    explicit View(const lowered::MatrixView& view)
        : strides(view.strides.values()),
          offset(view.offset.value()),
          columns(view.shape.empty() ? 0 : view.shape.back().value()) {}

    Ints strides;
    int64_t offset;
    int64_t columns;
  };

  int64_t PaddedKeys() const { return RoundUp(keys_, simd::kGroup); }

  int64_t OffsetOf(const View& view, int64_t head) const {
    int64_t offset = view.offset;
    for (int axis = rank_ - 3; head > 0; head /= product_[axis--])
      offset += head % product_[axis] * view.strides[axis];
    return offset;
  }

  StridedMatrix MatrixOf(const float* data, const View& view, int64_t head) const {
    const int64_t column_stride = view.columns > 1 ? view.strides.back() : 1;
    return {data + OffsetOf(view, head), view.strides[rank_ - 2], column_stride};
  }

  // Both products multiply pairs of bf16, or of a grid's steps as i16.
  bool in_pairs() const { return bf16_ || grids_; }
  // In the dwords that the tiles multiply.
  int64_t Depth(int64_t values) const { return in_pairs() ? CeilDiv(values, 2) : values; }

  // A matrix as dense rows of such pairs. `scratch` has room for it in f32.
  StridedMatrix AsPairs(const Call& call, const StridedMatrix& matrix, const op::Grid& grid,
                        int64_t rows, int64_t depth, float* scratch) const {
    simd::Product plain = {.rows = rows, .depth = depth};
    loader_.SetLeft(plain, matrix, scratch);
    float* dwords = dwords_.In(call.scratch);
    for (int64_t row = 1; depth % 2 != 0 && row <= rows; ++row) dwords[row * Depth(depth) - 1] = 0;
    round_({.rows = rows,
            .columns = depth,
            .in = {simd::Format::kF32, plain.a, plain.a_stride},
            .out = {bf16_ ? simd::Format::kBf16 : simd::Format::kCentred, dwords, 2 * Depth(depth),
                    grid}});
    return {dwords, Depth(depth), 1};
  }

  void SetLeft(const Call& call, simd::Product& product, const StridedMatrix& a,
               const op::Grid& grid, int64_t depth, float* scratch) const {
    loader_.SetLeft(product, in_pairs() ? AsPairs(call, a, grid, product.rows, depth, scratch) : a,
                    scratch);
  }

  void SetRight(const Call& call, simd::Product& product, const StridedMatrix& b,
                const op::Grid& grid, int64_t depth, float* scratch) const {
    if (!in_pairs()) return loader_.SetRight(product, b, scratch);
    loader_.PackRight(
        product, AsPairs(call, b.Transposed(), grid, product.columns, depth, scratch).Transposed(),
        scratch);
  }

  // Integer sums are in units of `step`, and end as reals.
  void Multiply(const Call& call, simd::Product& product, float step,
                const std::optional<op::Grid>& rounding) const {
    if (!grids_) return gemm_.Run(product);
    const simd::OutputStage stage(
        {.in = {.format = simd::Format::kSums, .grid = {.scale = step}},
         .out = {rounding ? simd::Format::kRounded : simd::Format::kF32, product.c,
                 product.c_stride, rounding.value_or(op::Grid())},
         .scales = ones_.In(call.scratch)});
    product.epilogue.stage = &stage;
    gemm_.Run(product);
    product.epilogue.stage = nullptr;
  }

  void Compute(const Call& call, int64_t head, Interval rows) const {
    const StridedMatrix mask =
        call.in(kMask) != nullptr ? MatrixOf(call.in(kMask), mask_, head) : StridedMatrix{};
    const auto keys_for = [&](int64_t row, int64_t count) {
      return trims_ ? routines_.keys_shown(mask.At(row, 0).data, count, keys_, mask.row_stride)
                    : keys_;
    };
    const op::AttentionGrids grids = grids_.value_or(op::AttentionGrids());
    int64_t keys = keys_for(rows.begin, rows.size());
    float* scores = scores_.In(call.scratch);
    simd::Product first = {.rows = rows.size(),
                           .columns = keys,
                           .depth = Depth(depth_),
                           .c = scores,
                           .c_stride = PaddedKeys()};
    simd::Product second = {.rows = rows.size(),
                            .columns = width_,
                            .depth = Depth(keys),
                            .c_stride = out_.strides[rank_ - 2]};
    SetRight(call, first, MatrixOf(call.in(1), k_view_, head), grids.k, depth_,
             k_.In(call.scratch));
    SetRight(call, second, MatrixOf(call.in(2), v_view_, head), grids.v, keys, v_.In(call.scratch));
    const StridedMatrix q = MatrixOf(call.in(0), q_view_, head);
    float* out = call.out() + OffsetOf(out_, head);
    float factors[kMostBlockRows];
    for (int64_t row = rows.begin; row < rows.end; row += block_rows_) {
      first.rows = second.rows = std::min(block_rows_, rows.end - row);
      if (mask.row_stride != 0) first.columns = keys = keys_for(row, first.rows);
      second.depth = Depth(keys);
      SetLeft(call, first, q.At(row, 0), grids.q, depth_, q_.In(call.scratch));
      Multiply(call, first, grids.q.scale * grids.k.scale, grids.product);
      routines_.attention({scores, first.rows, keys, PaddedKeys(), scale_, mask.At(row, 0).data,
                           mask.row_stride, nan_to_zero_, factors});
      // Unless they are rounded, the weights leave their factors to the narrower result.
      if (grids_) routines_.scale_rows(scores, first.rows, keys, PaddedKeys(), factors);
      SetLeft(call, second, {scores, PaddedKeys(), 1}, grids.weights, keys, nullptr);
      second.c = out + row * second.c_stride;
      Multiply(call, second, grids.weights.scale * grids.v.scale, std::nullopt);
      if (!grids_) routines_.scale_rows(second.c, second.rows, width_, second.c_stride, factors);
    }
  }

  float scale_;
  bool nan_to_zero_;
  Shape product_;
  View q_view_;
  View k_view_;
  View v_view_;
  View mask_;
  std::optional<op::AttentionGrids> grids_;
  bool bf16_;
  MacroKernel gemm_;
  simd::ConvertRoutine round_;
  SideLoader loader_;
  const simd::NormalizeRoutines& routines_;
  bool trims_;  // Keys after the last that the mask shows are left out.
  int rank_;
  int64_t rows_;
  int64_t depth_;
  int64_t keys_;
  int64_t width_;
  int64_t heads_;
  int64_t block_rows_;
  int64_t blocks_;    // Of one head's rows.
  bool whole_heads_;  // No chunk ends within a head.
  View out_;
  Region<float> q_;
  Region<float> k_;
  Region<float> v_;
  Region<float> scores_;
  Region<float> dwords_;
  Region<float> ones_;  // As the scales of integer sums.
};

}  // namespace

MadeKernel MakeNativeAttention(const KernelRequest& request) {
  const auto* attention = request.op.As<lowered::StridedAttention>();
  if (attention == nullptr) return nullptr;
  return request.New<AttentionHeads>(request, *attention);
}

}  // namespace infer
