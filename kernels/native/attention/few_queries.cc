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
        .name = "cache attention",
        .chunks = {ChunksOf(cycles, cpu),
                   ChunksFor(static_cast<double>(lines * spans_ * at_.width) / 2, lines, cpu)},
        .flops = 2 * multiplies,
        .cycles = cycles};
    batch_tiles_ = std::min(groups_ * CeilDiv(at_.sharers * at_.rows, KeySpan::kMostRows),
                            KeySpan::kMostTiles);
    scores_ = AddRegion<float>(traits_.scratch_bytes,
                               batch_tiles_ * KeySpan::kMostRows * KeySpan::kMostKeys);
    partials_ = AddRegion<float>(traits_.workspace_bytes, spans_ * lines * pitch_);
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    const int64_t lines = at_.heads * at_.rows;
    if (phase == 0) {
      Attend(call, Share(groups_ * spans_, traits_.chunks[0], chunk));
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

  // Whole spans, if there are enough, so that no two threads read into each other's lines.
  int64_t ChunksOf(double cycles, const Cpu& cpu) const {
    const int64_t chunks = ChunksFor(cycles, groups_ * spans_, cpu);
    return spans_ % cpu.cores == 0 && chunks > 1 ? spans_ : chunks;
  }

  // The keys of `span` from the first to the last that some of these lines see.
  Interval KeysSeen(const Call& call, Interval lines, Interval span, Shown& shown) const {
    if (!trims_) return span;
    Interval keys = {span.end, span.begin};
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const float* mask = call.in(HeadViews::kMask) + OffsetOfLine(at_.mask, line);
      if (shown.mask != mask)
        shown = {
            mask,
            {masks_.keys_skipped(mask, 1, at_.keys, 0), masks_.keys_shown(mask, 1, at_.keys, 0)}};
      keys = {std::min(keys.begin, std::max(shown.keys.begin, span.begin)),
              std::max(keys.end, std::min(shown.keys.end, span.end))};
    }
    return keys;
  }

  KeySpan::Tile TileOf(const Call& call, int64_t span, Interval lines, int64_t key) const {
    const int64_t head = lines.begin / at_.rows;
    KeySpan::Tile tile = {
        .rows = lines.size(),
        .k = call.in<std::byte>(1) +
             (at_.OffsetOf(at_.k, head) + key * common_.k_stride) * element_bytes_,
        .v = call.in<std::byte>(2) +
             (at_.OffsetOf(at_.v, head) + key * common_.v_stride) * element_bytes_};
    for (int64_t r = 0; r < tile.rows; ++r) {
      const int64_t line = lines.begin + r;
      tile.q[r] = call.in(0) + OffsetOfLine(at_.q, line);
      tile.partial[r] =
          partials_.In(call.workspace) + (span * at_.heads * at_.rows + line) * pitch_;
      if (const float* mask = call.in(HeadViews::kMask))
        tile.mask[r] = mask + OffsetOfLine(at_.mask, line) + key;
    }
    return tile;
  }

  // An item is one group of heads in one span, and the groups of a span are neighbours.
  void Attend(const Call& call, Interval items) const {
    const int64_t group_lines = at_.sharers * at_.rows;
    const int64_t group_tiles = CeilDiv(group_lines, KeySpan::kMostRows);
    const bool side_by_side = common_.k_stride > at_.depth;
    KeySpan::Tile tiles[KeySpan::kMostTiles];
    KeySpan batch = common_;
    batch.tiles = tiles;
    batch.scores = scores_.In(call.scratch);
    int64_t first_key = 0;
    Shown shown;
    for (int64_t index = items.begin * group_tiles; index < items.end * group_tiles; ++index) {
      const int64_t item = index / group_tiles;
      const Interval rows = Share(group_lines, group_tiles, index % group_tiles);
      const int64_t first_line = item % groups_ * group_lines;
      const Interval lines = {first_line + rows.begin, first_line + rows.end};
      const Interval keys = KeysSeen(call, lines, Share(at_.keys, spans_, item / groups_), shown);
      const KeySpan::Tile tile = TileOf(call, item / groups_, lines, keys.begin);
      if (keys.size() <= 0) {
        for (int64_t r = 0; r < tile.rows; ++r) {
          tile.partial[r][at_.width + KeySpan::kLargest] = std::numeric_limits<float>::lowest();
          tile.partial[r][at_.width + KeySpan::kTotal] = 0;
        }
        continue;
      }
      const bool joins = batch.tile_count < batch_tiles_ && keys.begin == first_key &&
                         keys.size() == batch.keys && (side_by_side || rows.begin > 0);
      if (!joins && batch.tile_count > 0) {
        routines_.attend(batch);
        batch.tile_count = 0;
      }
      tiles[batch.tile_count++] = tile;
      first_key = keys.begin;
      batch.keys = keys.size();
    }
    if (batch.tile_count > 0) routines_.attend(batch);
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
  int64_t pitch_;  // Of a partial result.
  int64_t batch_tiles_;
  Region<float> scores_;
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
