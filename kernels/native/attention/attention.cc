// Attention, a few rows of one head at a time, so that their scores never leave the cache.

#include "kernels/lowered_ops.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "kernels/native/attention/head_views.h"
#include "kernels/native/attention/key_span_simd.h"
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
        cap_(op.cap),
        at_(request, op),
        grids_(op.grids),
        bf16_(op.bf16 && simd::Bf16MicroKernelsFor(request.cpu) != nullptr),
        gemm_(grids_  ? simd::Int16MicroKernelsFor(request.cpu.isa)
              : bf16_ ? *simd::Bf16MicroKernelsFor(request.cpu)
                      : simd::F32MicroKernelsFor(request.cpu.isa)),
        round_(simd::ConvertRoutineFor(request.cpu.isa)),
        widen_(simd::WidenLinesRoutineFor(request.cpu.isa)),
        loader_(request.cpu.isa),
        routines_(simd::NormalizeRoutinesFor(request.cpu.isa)),
        trims_(request.reorder_arithmetic && request.in.has(kMask)),
        block_rows_(BlockRowsFor(at_.rows)),
        blocks_(CeilDiv(at_.rows, block_rows_)),
        whole_heads_(at_.heads % request.cpu.cores == 0 ||
                     at_.heads >= 8 * int64_t{request.cpu.cores}) {
    const double scores = static_cast<double>(at_.heads * at_.rows) * static_cast<double>(at_.keys);
    const double multiplies = scores * static_cast<double>(at_.depth + at_.width);
    traits_ = {.name = grids_  ? "int8 attention"
                       : bf16_ ? "bf16 attention"
                               : "attention",
               .chunks = {ChunksFor(multiplies * request.cpu.cycles_per_multiply() + 2 * scores,
                                    MostChunks(request.cpu.cores), request.cpu)},
               .flops = 2 * multiplies};
    const int64_t block = std::min(at_.rows, block_rows_);
    q_ = AddRegion<float>(traits_.scratch_bytes, block * at_.depth);
    k_ = AddRegion<float>(traits_.scratch_bytes, at_.depth * PaddedKeys());
    v_ = AddRegion<float>(traits_.scratch_bytes, at_.keys * RoundUp(at_.width, simd::kGroup));
    scores_ = AddRegion<float>(traits_.scratch_bytes, block * PaddedKeys());
    if (at_.halves) {
      wide_k_ = AddRegion<float>(traits_.scratch_bytes, at_.keys * at_.depth);
      wide_v_ = AddRegion<float>(traits_.scratch_bytes, at_.keys * at_.width);
    }
    if (grids_) ones_ = AddRegion<float>(traits_.scratch_bytes, std::max(at_.keys, at_.width));
    if (in_pairs())
      dwords_ = AddRegion<float>(traits_.scratch_bytes,
                                 std::max({at_.keys * Depth(at_.depth), at_.width * Depth(at_.keys),
                                           block * Depth(std::max(at_.depth, at_.keys))}));
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    Interval blocks =
        Share(whole_heads_ ? at_.heads : at_.heads * blocks_, traits_.chunks[0], chunk);
    if (whole_heads_) blocks = {blocks.begin * blocks_, blocks.end * blocks_};
    if (grids_) std::fill_n(ones_.In(call.scratch), std::max(at_.keys, at_.width), 1.0F);
    const int64_t* lengths = call.in<int64_t>(HeadViews::kLengths);
    for (int64_t head = blocks.begin / blocks_; head * blocks_ < blocks.end; ++head) {
      const int64_t live =
          lengths != nullptr ? lengths[head / (at_.heads / at_.product[0])] : at_.rows;
      const Interval rows = {std::max<int64_t>(blocks.begin - head * blocks_, 0) * block_rows_,
                             std::min((blocks.end - head * blocks_) * block_rows_, live)};
      if (rows.size() > 0) Compute(call, head, rows);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kMostBlockRows = 32;
  static constexpr int kMask = HeadViews::kMask;

  // Whole tiles of 6 or 8 rows, unless that leaves the last block very few.
  static int64_t BlockRowsFor(int64_t rows) {
    constexpr int64_t kUsual = 24;
    const int64_t even = CeilDiv(rows, std::max<int64_t>(rows / kUsual, 1));
    return rows % kUsual < 6 && even <= kMostBlockRows ? even : kUsual;
  }

  // Each chunk that starts within a head packs its keys and values again.
  int64_t MostChunks(int64_t cores) const {
    constexpr int64_t kFewestBlocks = 6;
    if (whole_heads_) return at_.heads;
    const int64_t blocks = at_.heads * blocks_;
    return std::min(blocks, std::max<int64_t>(blocks / kFewestBlocks / cores, 1) * cores);
  }

  int64_t PaddedKeys() const { return RoundUp(at_.keys, simd::kGroup); }

  StridedMatrix MatrixOf(const float* data, const HeadViews::View& view, int64_t head) const {
    return {data + at_.OffsetOf(view, head), view.row_stride, view.column_stride};
  }

  // Those keys or values of a head, with a row for each.
  StridedMatrix CachedRows(const Call& call, int operand, int64_t head, Interval keys) const {
    const bool is_key = operand == 1;
    const HeadViews::View& view = is_key ? at_.k : at_.v;
    if (!at_.halves) {
      const StridedMatrix matrix = MatrixOf(call.in(operand), view, head);
      return (is_key ? matrix.Transposed() : matrix).At(keys.begin, 0);
    }
    const int64_t size = is_key ? at_.depth : at_.width;
    const int64_t stride = is_key ? view.column_stride : view.row_stride;
    float* wide = (is_key ? wide_k_ : wide_v_).In(call.scratch);
    widen_(call.in<uint16_t>(operand) + at_.OffsetOf(view, head) + keys.begin * stride, keys.size(),
           size, stride, wide);
    return {wide, size, 1};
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
    StridedMatrix mask =
        call.in(kMask) != nullptr ? MatrixOf(call.in(kMask), at_.mask, head) : StridedMatrix{};
    // By whole groups, so that no sum changes its order.
    const int64_t skipped = trims_
                                ? routines_.keys_skipped(mask.At(rows.begin, 0).data, rows.size(),
                                                         at_.keys, mask.row_stride) /
                                      simd::kGroup * simd::kGroup
                                : 0;
    mask = mask.At(0, skipped);
    const auto keys_for = [&](int64_t row, int64_t count) {
      return trims_ ? routines_.keys_shown(mask.At(row, 0).data, count, at_.keys - skipped,
                                           mask.row_stride)
                    : at_.keys;
    };
    const op::AttentionGrids grids = grids_.value_or(op::AttentionGrids());
    int64_t keys = keys_for(rows.begin, rows.size());
    float* scores = scores_.In(call.scratch);
    simd::Product first = {.rows = rows.size(),
                           .columns = keys,
                           .depth = Depth(at_.depth),
                           .c = scores,
                           .c_stride = PaddedKeys()};
    simd::Product second = {.rows = rows.size(),
                            .columns = at_.width,
                            .depth = Depth(keys),
                            .c_stride = at_.out.row_stride};
    SetRight(call, first, CachedRows(call, 1, head, {skipped, skipped + keys}).Transposed(),
             grids.k, at_.depth, k_.In(call.scratch));
    SetRight(call, second, CachedRows(call, 2, head, {skipped, skipped + keys}), grids.v, keys,
             v_.In(call.scratch));
    const StridedMatrix q = MatrixOf(call.in(0), at_.q, head);
    float* out = call.out() + at_.OffsetOf(at_.out, head);
    float factors[kMostBlockRows];
    for (int64_t row = rows.begin; row < rows.end; row += block_rows_) {
      first.rows = second.rows = std::min(block_rows_, rows.end - row);
      if (mask.row_stride != 0) first.columns = keys = keys_for(row, first.rows);
      second.depth = Depth(keys);
      SetLeft(call, first, q.At(row, 0), grids.q, at_.depth, q_.In(call.scratch));
      Multiply(call, first, grids.q.scale * grids.k.scale, grids.product);
      routines_.attention({scores, first.rows, keys, PaddedKeys(), scale_, mask.At(row, 0).data,
                           mask.row_stride, nan_to_zero_, factors, cap_});
      // Unless they are rounded, the weights leave their factors to the narrower result.
      if (grids_) routines_.scale_rows(scores, first.rows, keys, PaddedKeys(), factors);
      SetLeft(call, second, {scores, PaddedKeys(), 1}, grids.weights, keys, nullptr);
      second.c = out + row * second.c_stride;
      Multiply(call, second, grids.weights.scale * grids.v.scale, std::nullopt);
      if (!grids_) routines_.scale_rows(second.c, second.rows, at_.width, second.c_stride, factors);
    }
  }

  float scale_;
  bool nan_to_zero_;
  float cap_;
  HeadViews at_;
  std::optional<op::AttentionGrids> grids_;
  bool bf16_;
  MacroKernel gemm_;
  simd::ConvertRoutine round_;
  simd::WidenLinesRoutine widen_;
  SideLoader loader_;
  const simd::NormalizeRoutines& routines_;
  bool trims_;  // Keys outside all those that the mask shows are left out.
  int64_t block_rows_;
  int64_t blocks_;    // Of one head's rows.
  bool whole_heads_;  // No chunk ends within a head.
  Region<float> q_;
  Region<float> k_;
  Region<float> v_;
  Region<float> wide_k_;  // For a cache of f16.
  Region<float> wide_v_;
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
