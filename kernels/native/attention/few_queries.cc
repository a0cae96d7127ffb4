// Attention for a decoder's step, which takes the time of reading the cache. Each run of keys is
// read once for all the heads that share it, and a second phase joins the runs.

#include <algorithm>
#include <limits>

#include "kernels/native/attention/head_views.h"
#include "kernels/native/attention/key_span_simd.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/reduction/normalize_simd.h"
#include "kernels/regions.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

using simd::KeySpan;

class FewQueries final : public Kernel {
 public:
  FewQueries(const KernelRequest& request, const lowered::StridedAttention& op,
             const HeadViews& views, const simd::KeySpanRoutines& routines)
      : at_(views),
        routines_(routines),
        masks_(simd::NormalizeRoutinesFor(request.cpu.isa)),
        common_{.depth = at_.depth,
                .width = at_.width,
                .k_stride = at_.k.column_stride,
                .v_stride = at_.v.row_stride,
                .scale = op.scale,
                .cap = op.cap},
        nan_to_zero_(op.nan_to_zero),
        trims_(request.reorder_arithmetic && request.in.has(HeadViews::kMask)),
        element_bytes_(static_cast<int64_t>(SizeOf(request.in[1].type))),
        groups_(at_.heads / at_.sharers),
        spans_(SpansFor(at_.keys)),
        pitch_(at_.width + KeySpan::kExtras) {
    const Cpu& cpu = request.cpu;
    const int64_t lines = at_.heads * at_.rows;
    const auto per_line = static_cast<double>(at_.keys * (at_.depth + at_.width));
    const double multiplies = static_cast<double>(lines) * per_line;
    const double cycles = std::max(
        multiplies * cpu.cycles_per_multiply(),
        static_cast<double>(groups_ * element_bytes_) * per_line / cpu.memory_bytes_per_cycle);
    traits_ = {
        .name = "attention to a cache",
        .chunks = {ChunksFor(cycles, groups_ * spans_, cpu),
                   ChunksFor(static_cast<double>(lines * spans_ * at_.width) / 2, lines, cpu)},
        .flops = 2 * multiplies,
        .cycles = cycles};
    partials_ = AddRegion<float>(traits_.workspace_bytes, spans_ * lines * pitch_);
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    const int64_t lines = at_.heads * at_.rows;
    if (phase == 0) {
      const Interval items = Share(groups_ * spans_, traits_.chunks[0], chunk);
      Shown shown;
      for (int64_t item = items.begin; item < items.end; ++item) Attend(call, item, shown);
      return absl::OkStatus();
    }
    const Interval own = Share(lines, traits_.chunks[1], chunk);
    for (int64_t line = own.begin; line < own.end; ++line) {
      routines_.join(partials_.In(call.workspace) + line * pitch_, spans_, lines * pitch_,
                     at_.width, nan_to_zero_, call.out() + OffsetOfLine(at_.out, line));
    }
    return absl::OkStatus();
  }

 private:
  // The keys that a row of the mask shows lie within these.
  struct Shown {
    const float* mask = nullptr;
    Interval keys;
  };

  // It follows the keys alone, since it decides how sums are split. Two threads share them evenly.
  static int64_t SpansFor(int64_t keys) {
    constexpr int64_t kFewestToSplit = 32;
    return keys < kFewestToSplit ? 1 : RoundUp(CeilDiv(keys, KeySpan::kMostKeys), 2);
  }

  int64_t OffsetOfLine(const HeadViews::View& view, int64_t line) const {
    return at_.OffsetOf(view, line / at_.rows) + line % at_.rows * view.row_stride;
  }

  // The groups of one span are neighbours, as they are in a carried cache.
  const std::byte* KeyOf(const Call& call, int64_t item, int64_t key) const {
    return call.in<std::byte>(1) +
           (at_.OffsetOf(at_.k, item % groups_ * at_.sharers) + key * common_.k_stride) *
               element_bytes_;
  }
  Interval SpanOf(int64_t item) const { return Share(at_.keys, spans_, item / groups_); }

  void Attend(const Call& call, int64_t item, Shown& shown) const {
    const int64_t next = std::min(item + 1, groups_ * spans_ - 1);
    const int64_t head = item % groups_ * at_.sharers;
    const int64_t lines = at_.sharers * at_.rows;
    const int64_t tiles = CeilDiv(lines, KeySpan::kMostRows);
    const Interval whole = SpanOf(item);
    const float* const mask = call.in(HeadViews::kMask);
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const Interval rows = Share(lines, tiles, tile);
      KeySpan span = common_;
      span.rows = rows.size();
      Interval keys = trims_ ? Interval{whole.end, whole.begin} : whole;
      for (int64_t r = 0; r < span.rows; ++r) {
        const int64_t line = head * at_.rows + rows.begin + r;
        span.q[r] = call.in(0) + OffsetOfLine(at_.q, line);
        span.partial[r] =
            partials_.In(call.workspace) + (item / groups_ * at_.heads * at_.rows + line) * pitch_;
        if (mask != nullptr) span.mask[r] = mask + OffsetOfLine(at_.mask, line);
        if (!trims_) continue;
        if (shown.mask != span.mask[r]) {
          shown = {span.mask[r],
                   {masks_.keys_skipped(span.mask[r], 1, at_.keys, 0),
                    masks_.keys_shown(span.mask[r], 1, at_.keys, 0)}};
        }
        keys = {std::min(keys.begin, std::max(shown.keys.begin, whole.begin)),
                std::max(keys.end, std::min(shown.keys.end, whole.end))};
      }
      span.keys = keys.size();
      if (span.keys <= 0) {
        for (int64_t r = 0; r < span.rows; ++r) {
          span.partial[r][at_.width + KeySpan::kLargest] = std::numeric_limits<float>::lowest();
          span.partial[r][at_.width + KeySpan::kTotal] = 0;
        }
        continue;
      }
      for (int64_t r = 0; mask != nullptr && r < span.rows; ++r) span.mask[r] += keys.begin;
      span.k = KeyOf(call, item, keys.begin);
      span.v = call.in<std::byte>(2) +
               (at_.OffsetOf(at_.v, head) + keys.begin * span.v_stride) * element_bytes_;
      span.next_k = KeyOf(call, next, SpanOf(next).begin);
      routines_.attend(span);
    }
  }

  HeadViews at_;
  const simd::KeySpanRoutines& routines_;
  const simd::NormalizeRoutines& masks_;
  KeySpan common_;
  bool nan_to_zero_;
  bool trims_;
  int64_t element_bytes_;
  int64_t groups_;
  int64_t spans_;
  int64_t pitch_;           // Of a partial result.
  Region<float> partials_;  // [span, head, row]
};

}  // namespace

MadeKernel MakeFewQueries(const KernelRequest& request) {
  // With more, packing the keys for the tiles of a product is repaid.
  constexpr int64_t kMostRows = 4;
  const auto* op = request.op.As<lowered::StridedAttention>();
  if (op == nullptr || op->grids || request.in.has(HeadViews::kLengths) ||
      op->product.At(-2).value() > kMostRows)
    return nullptr;
  const HeadViews views(request, *op);
  const simd::KeySpanRoutines* routines = simd::KeySpanRoutinesFor(request.cpu.isa, views.halves);
  const int64_t lanes = request.cpu.lanes();
  if (routines == nullptr || views.depth % lanes != 0 || views.width % lanes != 0 ||
      views.q.column_stride != 1 || views.k.row_stride != 1 || views.v.column_stride != 1)
    return nullptr;
  return request.New<FewQueries>(request, *op, views, *routines);
}

}  // namespace infer
