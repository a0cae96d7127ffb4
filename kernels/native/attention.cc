// Attention, a few rows of one head at a time, so that their scores never leave the cache.

#include "ops/attention.h"

#include <algorithm>
#include <memory>

#include "kernels/native/cut.h"
#include "kernels/native/factories.h"
#include "kernels/native/multiplier.h"
#include "kernels/native/simd/normalize.h"
#include "kernels/native/strided_product.h"
#include "kernels/regions.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

class AttentionHeads final : public Kernel {
 public:
  AttentionHeads(const KernelRequest& request, const op::Attention& op)
      : op_(op),
        multiplier_(request.isa),
        loader_(request.isa),
        softmax_(simd::NormalizeRoutinesFor(request.isa).attention),
        rank_(op.product.rank()),
        rows_(op.product[rank_ - 2]),
        depth_(op.q.shape.back()),
        keys_(op.k.shape.back()),
        width_(op.product.back()),
        heads_(Count(op.product, 0, rank_ - 2)),
        parts_(std::min(CeilDiv(rows_, kBlockRows), CeilDiv(request.threads, heads_))),
        out_{op.product, op.product} {
    const Ints strides = StridesOf(request.out[0].shape);
    for (int axis = 0; axis < rank_; ++axis) out_.strides[op.perm[axis]] = strides[axis];
    const double scores = static_cast<double>(heads_ * rows_) * static_cast<double>(keys_);
    const double multiplies = scores * static_cast<double>(depth_ + width_);
    traits_ = {.name = "attention",
               .chunks = {ChunksFor(multiplies * multiplier_.cycles_per_multiply() + 2 * scores,
                                    heads_ * parts_, request.threads)},
               .flops = 2 * multiplies};
    const int64_t block = std::min(rows_, kBlockRows);
    q_ = AddRegion<float>(traits_.scratch_bytes, block * depth_);
    k_ = AddRegion<float>(traits_.scratch_bytes, depth_ * PaddedKeys());
    v_ = AddRegion<float>(traits_.scratch_bytes, keys_ * RoundUp(width_, simd::kGroup));
    scores_ = AddRegion<float>(traits_.scratch_bytes, block * PaddedKeys());
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval pieces = Share(heads_ * parts_, traits_.chunks[0], chunk);
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      Compute(call, piece / parts_, Share(rows_, parts_, piece % parts_));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kBlockRows = 24;

  int64_t PaddedKeys() const { return RoundUp(keys_, simd::kGroup); }

  int64_t OffsetOf(const op::MatrixView& view, int64_t head) const {
    int64_t offset = view.offset;
    for (int axis = rank_ - 3; head > 0; head /= op_.product[axis--])
      offset += head % op_.product[axis] * view.strides[axis];
    return offset;
  }

  StridedMatrix MatrixOf(const float* data, const op::MatrixView& view, int64_t head) const {
    const int64_t column_stride = view.shape.back() > 1 ? view.strides.back() : 1;
    return {data + OffsetOf(view, head), view.strides[rank_ - 2], column_stride};
  }

  void Compute(const Call& call, int64_t head, Interval rows) const {
    float* scores = scores_.In(call.scratch);
    simd::Product first = {.rows = rows.size(),
                           .columns = keys_,
                           .depth = depth_,
                           .c = scores,
                           .c_stride = PaddedKeys()};
    simd::Product second = {.rows = rows.size(),
                            .columns = width_,
                            .depth = keys_,
                            .a = scores,
                            .a_stride = PaddedKeys(),
                            .c_stride = out_.strides[rank_ - 2]};
    loader_.SetRight(first, MatrixOf(call.in(1), op_.k, head), k_.In(call.scratch));
    loader_.SetRight(second, MatrixOf(call.in(2), op_.v, head), v_.In(call.scratch));
    const StridedMatrix q = MatrixOf(call.in(0), op_.q, head);
    const StridedMatrix mask =
        call.in(3) != nullptr ? MatrixOf(call.in(3), op_.mask, head) : StridedMatrix{};
    float* out = call.out() + OffsetOf(out_, head);
    for (int64_t row = rows.begin; row < rows.end; row += kBlockRows) {
      first.rows = second.rows = std::min(kBlockRows, rows.end - row);
      loader_.SetLeft(first, q.At(row, 0), q_.In(call.scratch));
      multiplier_.Run(first);
      softmax_({scores, first.rows, keys_, PaddedKeys(), op_.scale, mask.At(row, 0).data,
                mask.row_stride, op_.nan_to_zero});
      second.c = out + row * second.c_stride;
      multiplier_.Run(second);
    }
  }

  op::Attention op_;
  Multiplier multiplier_;
  SideLoader loader_;
  void (*softmax_)(const simd::Scores&);
  int rank_;
  int64_t rows_;
  int64_t depth_;
  int64_t keys_;
  int64_t width_;
  int64_t heads_;
  int64_t parts_;  // Of one head's rows.
  op::MatrixView out_;
  Region<float> q_;
  Region<float> k_;
  Region<float> v_;
  Region<float> scores_;
};

}  // namespace

MadeKernel MakeNativeAttention(const KernelRequest& request) {
  const auto* attention = request.op.As<op::Attention>();
  if (attention == nullptr) return nullptr;
  return std::make_unique<AttentionHeads>(request, *attention);
}

}  // namespace infer
