// Winograd convolution. A block of tiles is transformed, multiplied at each point and transformed
// back, all in one thread's scratch.

#include "kernels/native/convolution/winograd_simd.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/native/convolution/winograd_plan.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/macro_kernel.h"

namespace infer {
namespace {

using simd::kGroup;

// The channels that go through both passes of a transform together, in the first-level cache.
constexpr int64_t kPassChannels = 64;

// Rounds up to an odd number of cache lines, so that rows this far apart use every set.
constexpr int64_t Staggered(int64_t count) { return (CeilDiv(count, 16) | 1) * 16; }

// Neighbouring tiles in one row of tiles.
struct TileRun {
  int64_t image;
  int64_t y;       // Of the first output row.
  Interval tiles;  // Along the row.
  int64_t first;   // Within the block.
};

// What the two kinds of plan share: the cut, the products, and the order of the three steps.
class Winograd : public LinearKernel {
 public:
  Interval Align(Interval out) const override {
    const int64_t height = shape_.height.out;
    const int64_t top = out.begin % height % plan_.height.outputs;
    const int64_t last = (out.end - 1) % height;
    return {out.begin - top,
            out.end - 1 - last + std::min(RoundUp(last + 1, plan_.height.outputs), height)};
  }

  // With a stride, the filter is lengthened with zeros to a whole number of phases.
  Interval InputRows(Interval out) const override {
    op::WindowAxis reach = shape_.height;
    reach.size = RoundUp(reach.size, plan_.height.phases);
    return RowsUnder(plan_.height.transformed() ? reach : shape_.height, out);
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const int64_t column_block = chunk % partition_.column_blocks;
    const Interval tiles =
        Share(plan_.Tiles(shape_), partition_.row_blocks, chunk / partition_.column_blocks);
    const Band band = BandOf(call, {0, shape_.out_rows()});
    if (!call.continues || column_block == 0) TransformInputs(call, band, tiles);
    MultiplyAndTransformBack(call, band, tiles,
                             Share(weights_->panels(), partition_.column_blocks, column_block));
    return absl::OkStatus();
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    const auto tile_at = [&](int64_t row) {
      return (row / shape_.height.out * tile_rows_ +
              CeilDiv(row % shape_.height.out, plan_.height.outputs)) *
             tile_columns_;
    };
    const int64_t first = tile_at(band.rows.begin);
    const int64_t count = tile_at(band.rows.end) - first;
    const int64_t parts = CeilDiv(count, most_tiles_);
    for (int64_t i = 0; i < parts; ++i) {
      const Interval part = Share(count, parts, i);
      TransformInputs(call, band, {first + part.begin, first + part.end});
      MultiplyAndTransformBack(call, band, {first + part.begin, first + part.end},
                               {0, weights_->panels()});
    }
  }

 protected:
  Winograd(const KernelRequest& request, const Linear& shape, const WinogradPlan& plan,
           std::shared_ptr<const PanelMatrix> weights)
      : LinearKernel(request, shape, plan.Name()),
        plan_(plan),
        tile_rows_(plan.TileRows(shape)),
        tile_columns_(plan.TileColumns(shape)),
        block_columns_(std::min(kPassChannels, RoundUp(shape.out_channels(), kGroup))),
        sums_stride_(Staggered(plan.points() * block_columns_)),
        weights_(std::move(weights)),
        gemm_(request.cpu.isa) {
    const int64_t cache = request.cpu.l2;
    const auto weight_bytes = static_cast<int64_t>(weights_->bytes());
    const int64_t inputs =
        plan.points() * plan.height.phases * shape.width.stride * shape.in_channels();
    const int64_t tile_bytes = (inputs + sums_stride_) * int64_t{sizeof(float)};
    streams_ = weight_bytes > cache / 4;
    // Weights that stream need many tiles to be worth fetching. Those that stay leave the tiles
    // free to be few, which keeps them close to the core.
    most_tiles_ = streams_ ? std::clamp<int64_t>(cache * 3 / 5 / tile_bytes, 32, 96)
                           : std::clamp<int64_t>(cache / 8 / tile_bytes, 24, 128);
    most_tiles_ = std::min(most_tiles_, plan.Tiles(shape));
    const auto panel = static_cast<double>(weights_->layout().rows() * kGroup);
    partition_ = ChoosePartition(
        {.rows = plan.Tiles(shape),
         .most_rows = most_tiles_,
         .groups = weights_->panels(),
         .tile_groups = gemm_.micro_kernels().tile_groups,
         .cycles = panel * request.cpu.cycles_per_multiply(),
         .row_cycles = static_cast<double>(inputs) * 12 * request.cpu.cycles_per_multiply(),
         .group_cycles = panel * sizeof(float) /
                         (streams_ ? 2 * request.cpu.memory_bytes_per_cycle
                                   : request.cpu.cache_bytes_per_cycle)},
        request.cpu);
    traits_.chunks = {partition_.chunks()};
    rows_.aligns = true;
    rows_.weight_bytes = weight_bytes + most_tiles_ * tile_bytes;
    rows_.efficient_count = CeilDiv(24, tile_columns_) * plan.height.outputs;
  }

  // The scratch holds a block's sums for one block of columns, and then what a subclass asks for.
  void ReserveScratch(int64_t elements) {
    traits_.scratch_bytes = (most_tiles_ * sums_stride_ + elements) * sizeof(float);
  }
  float* OwnScratch(const Call& call) const {
    return reinterpret_cast<float*>(call.scratch) + most_tiles_ * sums_stride_;
  }

  template <typename Visit>
  void ForEachRun(Interval tiles, Visit visit) const {
    for (int64_t tile = tiles.begin; tile < tiles.end;) {
      const int64_t row = tile / tile_columns_;
      const int64_t x = tile - row * tile_columns_;
      const int64_t count = std::min(tiles.end - tile, tile_columns_ - x);
      visit(TileRun{row / tile_rows_,
                    row % tile_rows_ * plan_.height.outputs,
                    {x, x + count},
                    tile - tiles.begin});
      tile += count;
    }
  }

  virtual void TransformInputs(const Call& call, const Band& band, Interval tiles) const = 0;
  // Sets the left side of the product at point 0, and returns the distance to the next point's.
  virtual int64_t SetLeft(const Call& call, simd::Product& product) const = 0;
  // `out` and `epilogue` are at the first pixel of the run's row, in the first of `columns`.
  virtual void TransformBack(const Call& call, const TileRun& run, const float* sums,
                             int64_t columns, const simd::TileEpilogue& epilogue,
                             float* out) const = 0;

  WinogradPlan plan_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t block_columns_;
  int64_t sums_stride_;  // From one tile to the next.
  int64_t most_tiles_ = 1;

 private:
  void MultiplyAndTransformBack(const Call& call, const Band& band, Interval tiles,
                                Interval panels) const {
    auto* sums = reinterpret_cast<float*>(call.scratch);
    const int64_t blocks = CeilDiv(panels.size() * kGroup, block_columns_);
    for (int64_t block = 0; block < blocks; ++block) {
      const Interval part = Share(panels.size(), blocks, block);
      const int64_t column = (panels.begin + part.begin) * kGroup;
      const int64_t columns = std::min(part.size() * kGroup, shape_.out_channels() - column);
      MultiplyPoints(call, tiles.size(), panels.begin + part.begin, part.size(),
                     panels.begin + part.end % panels.size());
      ForEachRun(tiles, [&](const TileRun& run) {
        const int64_t row = run.image * shape_.height.out + run.y;
        float* out = band.out + (row - band.rows.begin) * rows_.out_size + column;
        TransformBack(call, run, sums + run.first * sums_stride_, columns,
                      epilogue_.TileAt(call, row * shape_.width.out, column), out);
        const int64_t left = run.tiles.begin * plan_.width.outputs;
        const int64_t right = std::min(run.tiles.end * plan_.width.outputs, shape_.width.out);
        for (int64_t y = 0; y < std::min<int64_t>(plan_.height.outputs, shape_.height.out - run.y);
             ++y) {
          epilogue_.Activate(out + y * rows_.out_size + left * pitch_, right - left, columns,
                             pitch_);
        }
      });
    }
  }

  void MultiplyPoints(const Call& call, int64_t tiles, int64_t panel, int64_t panels,
                      int64_t next_panel) const {
    simd::Product product = {.rows = tiles,
                             .columns = panels * kGroup,
                             .b = weights_->SideFrom(0, panel),
                             .c = reinterpret_cast<float*>(call.scratch),
                             .c_stride = sums_stride_};
    const int64_t left_step = SetLeft(call, product);
    for (int64_t points = plan_.points(); points > 0; --points) {
      const RightSide after = product.b.At(weights_->layout().channels, 0);
      gemm_.Run(product, {streams_, points > 1 ? after.data : weights_->panel(0, next_panel)});
      product.a += left_step;
      product.b = after;
      product.c += block_columns_;
    }
  }

  std::shared_ptr<const PanelMatrix> weights_;
  MacroKernel gemm_;
  bool streams_ = false;
  Partition partition_;
};

// Transforms the width, and the height if its filter has more than one tap.
class TileWinograd final : public Winograd {
 public:
  TileWinograd(const KernelRequest& request, const Linear& shape, const WinogradPlan& plan,
               std::shared_ptr<const PanelMatrix> weights)
      : Winograd(request, shape, plan, std::move(weights)),
        along_(simd::WinogradRoutinesFor(request.cpu.isa, plan.width.points)),
        down_(plan.height.transformed()
                  ? &simd::WinogradRoutinesFor(request.cpu.isa, plan.height.points)
                  : nullptr),
        point_size_(RoundUp(shape.in_channels(), 16)),
        tile_size_(Staggered(plan.points() * point_size_)) {
    ReserveScratch(plan.points() * kPassChannels + most_tiles_ * tile_size_);
  }

 private:
  float* Points(const Call& call) const {
    return OwnScratch(call) + plan_.points() * kPassChannels;
  }

  void TransformInputs(const Call& call, const Band& band, Interval tiles) const override {
    const int64_t channels = shape_.in_channels();
    const int64_t across = plan_.width.points;
    float* half = OwnScratch(call);
    ForEachRun(tiles, [&](const TileRun& run) {
      const int64_t top = run.y - shape_.height.pad_begin;
      const float* row = InputRow(band, run.image * shape_.height.in + top);
      float* points = Points(call) + run.first * tile_size_;
      for (int64_t tile = run.tiles.begin; tile < run.tiles.end; ++tile, points += tile_size_) {
        const int64_t left = tile * plan_.width.outputs - shape_.width.pad_begin;
        const int64_t begin = std::max<int64_t>(-left, 0);
        const int64_t end = std::min(across, shape_.width.in - left);
        if (down_ == nullptr) {
          const bool inside = top >= 0 && top < shape_.height.in;
          along_.forward({row + left * channels, channels, 0, points, point_size_, 0, channels, 1},
                         begin, inside ? end : 0);
          continue;
        }
        for (int64_t channel = 0; channel < channels; channel += kPassChannels) {
          const int64_t count = std::min(kPassChannels, channels - channel);
          down_->forward({row + (left + begin) * channels + channel, rows_.in_size, channels,
                          half + begin * kPassChannels, across * kPassChannels, kPassChannels,
                          count, end - begin},
                         -top, shape_.height.in - top);
          along_.forward({half, kPassChannels, across * kPassChannels, points + channel,
                          point_size_, across * point_size_, count, plan_.height.points},
                         begin, end);
        }
      }
    });
  }

  int64_t SetLeft(const Call& call, simd::Product& product) const override {
    product.depth = shape_.in_channels();
    product.a = Points(call);
    product.a_stride = tile_size_;
    return point_size_;
  }

  void TransformBack(const Call& call, const TileRun& run, const float* sums, int64_t columns,
                     const simd::TileEpilogue& epilogue, float* out) const override {
    const int64_t line = plan_.width.points * block_columns_;
    const int64_t rows = std::min<int64_t>(plan_.height.outputs, shape_.height.out - run.y);
    float* half = OwnScratch(call);
    for (int64_t tile = run.tiles.begin; tile < run.tiles.end; ++tile, sums += sums_stride_) {
      const int64_t x = tile * plan_.width.outputs;
      if (down_ != nullptr)
        down_->back({sums, line, 0, half, line, 0, line, 1}, plan_.height.outputs, rows);
      along_.back_with_epilogue({down_ != nullptr ? half : sums, block_columns_, line,
                                 out + x * pitch_, pitch_, rows_.out_size, columns, rows},
                                plan_.width.outputs,
                                std::min<int64_t>(plan_.width.outputs, shape_.width.out - x),
                                epilogue.At(x, 0), shape_.width.out * shape_.out_channels());
    }
  }

  const simd::WinogradRoutines& along_;
  const simd::WinogradRoutines* down_;
  int64_t point_size_;
  int64_t tile_size_;
};

// Transforms only the height. A tile is one pixel wide.
class RowWinograd final : public Winograd {
 public:
  RowWinograd(const KernelRequest& request, const Linear& shape, const WinogradPlan& plan,
              std::shared_ptr<const PanelMatrix> weights)
      : Winograd(request, shape, plan, std::move(weights)),
        down_(simd::WinogradRoutinesFor(request.cpu.isa, plan.height.points)) {
    const int64_t most_runs = CeilDiv(most_tiles_ - 1, tile_columns_) + 1;
    line_size_ = Staggered((most_tiles_ * shape.width.stride + most_runs * shape.width.size) *
                           shape.in_channels());
    for (int phase = 0; phase < plan.height.phases; ++phase)
      segments_.push_back(phase * line_size_);
    ReserveScratch(LinesSize() + 2 * most_tiles_);
  }

 private:
  // The scratch holds a line for each point and phase, and then each tile's offset in a line.
  int64_t LinesSize() const { return plan_.points() * plan_.height.phases * line_size_; }
  int64_t* Offsets(const Call& call) const {
    return reinterpret_cast<int64_t*>(OwnScratch(call) + LinesSize());
  }

  void TransformInputs(const Call& call, const Band& band, Interval tiles) const override {
    const int64_t channels = shape_.in_channels();
    const int64_t phases = plan_.height.phases;
    const op::WindowAxis& width = shape_.width;
    int64_t used = 0;
    ForEachRun(tiles, [&](const TileRun& run) {
      for (int64_t i = 0; i < run.tiles.size(); ++i)
        Offsets(call)[run.first + i] = used + i * width.stride * channels;
      const int64_t left = run.tiles.begin * width.stride - width.pad_begin;
      const int64_t pixels = (run.tiles.size() - 1) * width.stride + width.size;
      const int64_t begin = std::clamp<int64_t>(-left, 0, pixels);
      const int64_t end = std::clamp(width.in - left, begin, pixels);
      float* lines = OwnScratch(call) + used;
      for (int64_t line = 0; end - begin < pixels && line < plan_.points() * phases; ++line) {
        std::fill_n(lines + line * line_size_, begin * channels, 0.0F);
        std::fill_n(lines + line * line_size_ + end * channels, (pixels - end) * channels, 0.0F);
      }
      const int64_t rows = std::min<int64_t>(plan_.height.outputs, shape_.height.out - run.y) +
                           plan_.height.taps() - 1;
      for (int64_t phase = 0; phase < phases; ++phase) {
        const int64_t top = run.y * phases - shape_.height.pad_begin + phase;
        const auto lines_before = [&](int64_t row) {
          return std::min(CeilDiv(std::max<int64_t>(row - top, 0), phases), rows);
        };
        down_.forward(
            {InputRow(band, run.image * shape_.height.in + top) + (left + begin) * channels,
             phases * rows_.in_size, 0, lines + phase * line_size_ + begin * channels,
             phases * line_size_, 0, (end - begin) * channels, 1},
            lines_before(0), lines_before(shape_.height.in));
      }
      used += pixels * channels;
    });
  }

  int64_t SetLeft(const Call& call, simd::Product& product) const override {
    product.depth = shape_.width.size * shape_.in_channels();
    product.a = OwnScratch(call);
    product.a_rows = Offsets(call);
    product.segments = segments_.data();
    product.segment_count = plan_.height.phases;
    return plan_.height.phases * line_size_;
  }

  void TransformBack(const Call& /*call*/, const TileRun& run, const float* sums, int64_t columns,
                     const simd::TileEpilogue& epilogue, float* out) const override {
    simd::TileEpilogue down = epilogue.At(run.tiles.begin, 0);
    down.residual_stride *= shape_.width.out;
    down_.back_with_epilogue({sums, block_columns_, sums_stride_, out + run.tiles.begin * pitch_,
                              rows_.out_size, pitch_, columns, run.tiles.size()},
                             plan_.height.outputs,
                             std::min<int64_t>(plan_.height.outputs, shape_.height.out - run.y),
                             down, epilogue.residual_stride);
  }

  const simd::WinogradRoutines& down_;
  int64_t line_size_ = 0;
  Ints segments_;
};

}  // namespace

MadeKernel MakeWinograd(const KernelRequest& request, const Linear& shape,
                        const WinogradPlan& plan) {
  INFER_ASSIGN_OR_RETURN(auto weights, WinogradWeights(request, shape, plan));
  if (plan.width.transformed())
    return request.New<TileWinograd>(request, shape, plan, std::move(weights));
  return request.New<RowWinograd>(request, shape, plan, std::move(weights));
}

}  // namespace infer
