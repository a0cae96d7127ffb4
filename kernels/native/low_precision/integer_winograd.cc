// Winograd's F(2x2, 3x3) for a CPU that must widen bytes to multiply them. Its points still fit in
// 16 bits, so it gives the exact sums from 16 multiplications in place of 36.

#include <algorithm>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/input.h"
#include "kernels/native/low_precision/integer_winograd_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/low_precision/output.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/linear.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/regions.h"

namespace infer {
namespace {

class IntegerWinograd final : public Kernel {
 public:
  static constexpr int64_t kPoints = 16;
  // Enough to repay fetching the weights.
  static constexpr int64_t kBlockTiles = 36;

  IntegerWinograd(const KernelRequest& request, const Linear& shape,
                  std::shared_ptr<const PanelMatrix> weights)
      : shape_(shape),
        weights_(std::move(weights)),
        gemm_(simd::Int16MicroKernelsFor(request.cpu.isa)),
        routines_(simd::IntegerWinogradRoutinesFor(request.cpu.isa)),
        convert_(simd::ConvertRoutineFor(request.cpu.isa)),
        input_(request, kInt16x2),
        output_(request),
        down_(CeilDiv(shape.height.out, 2)),
        across_(CeilDiv(shape.width.out, 2)),
        row_size_((2 * across_ + 2) * shape.in_channels()),
        // One more line keeps tiles from falling in the same sets of the cache.
        tile_size_(kPoints * shape.in_channels() + 32),
        out_bytes_(static_cast<int64_t>(SizeOf(request.out[0].type))),
        pitch_(shape.out_channels()),
        streams_(std::cmp_greater(weights_->bytes(), request.cpu.l2 / 4)) {
    const int64_t most_rows = std::min(CeilDiv(kBlockTiles * 3 / 2, across_), down_);
    const auto panel = static_cast<double>(weights_->panel_bytes());
    const auto tiles = static_cast<double>(across_);
    partition_ = ChoosePartition({.rows = shape.batch * down_,
                                  .most_rows = most_rows,
                                  .groups = weights_->panels(),
                                  .cycles = tiles * panel / 4 * request.cpu.cycles_per_multiply(),
                                  .row_cycles = tiles * static_cast<double>(tile_size_) / 8,
                                  .group_cycles = panel / request.cpu.cache_bytes_per_cycle},
                                 request.cpu);
    traits_ = {.name = "int8 winograd",
               .chunks = {partition_.chunks()},
               .flops = 2 * shape.multiplies(),
               .absorbed = 0b10,
               .in_place = Epilogue::kInPlace};
    staged_ = AddRegion<int16_t>(traits_.scratch_bytes, (2 * most_rows + 2) * row_size_);
    points_ = AddRegion<int16_t>(traits_.scratch_bytes, most_rows * across_ * tile_size_);
    sums_ = AddRegion<int32_t>(traits_.scratch_bytes, most_rows * across_ * kSumsSize);
    pixels_ = AddRegion<int32_t>(traits_.scratch_bytes, 4 * across_ * kColumns);
  }

  bool SetOutputPitch(int64_t pitch) override {
    pitch_ = pitch;
    return true;
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval rows =
        Share(shape_.batch * down_, partition_.row_blocks, chunk / partition_.column_blocks);
    const int64_t column_block = chunk % partition_.column_blocks;
    const op::Grid grid = input_.GridOf(call);
    for (int64_t row = rows.begin; row < rows.end && (!call.continues || column_block == 0);) {
      const int64_t end = std::min(rows.end, RoundUp(row + 1, down_));
      Transform(call, grid, {row, end},
                points_.In(call.scratch) + (row - rows.begin) * across_ * tile_size_);
      row = end;
    }
    const Interval panels = Share(weights_->panels(), partition_.column_blocks, column_block);
    for (int64_t panel = panels.begin; panel < panels.end; panel += kColumns / simd::kGroup) {
      const int64_t count = std::min(panels.end - panel, kColumns / simd::kGroup);
      Multiply(call, rows.size() * across_, {panel, panel + count},
               panel + count < panels.end ? panel + count : panels.begin);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        Finish(call, grid, row, sums_.In(call.scratch) + (row - rows.begin) * across_ * kSumsSize,
               {panel * simd::kGroup, (panel + count) * simd::kGroup});
      }
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kColumns = 32;  // Taken through all the points together.
  static constexpr int64_t kSumsSize = kPoints * kColumns + 16;

  // For rows of tiles within one image.
  void Transform(const Call& call, const op::Grid& grid, Interval rows, int16_t* points) const {
    const int64_t channels = shape_.in_channels();
    const int64_t before = shape_.width.pad_begin * channels;
    const int64_t size = std::min(shape_.width.in * channels, row_size_ - before);
    int16_t* staged = staged_.In(call.scratch);
    for (int64_t line = 0; line < 2 * rows.size() + 2; ++line) {
      int16_t* to = staged + line * row_size_;
      const int64_t y = rows.begin % down_ * 2 + line - shape_.height.pad_begin;
      if (y < 0 || y >= shape_.height.in) {
        std::fill_n(to, row_size_, 0);
        continue;
      }
      const int64_t pixel = (rows.begin / down_ * shape_.height.in + y) * shape_.width.in;
      std::fill_n(to, before, 0);
      input_.Convert(grid, call.in<std::byte>(0) + pixel * channels * input_.element_bytes(), size,
                     to + before);
      std::fill(to + before + size, to + row_size_, 0);
    }
    for (int64_t y = 0; y < rows.size(); ++y) {
      for (int64_t x = 0; x < across_; ++x, points += tile_size_)
        routines_.forward(staged + 2 * (y * row_size_ + x * channels), row_size_, channels, points);
    }
  }

  void Multiply(const Call& call, int64_t tiles, Interval panels, int64_t next_panel) const {
    simd::Product product = {.rows = tiles,
                             .columns = panels.size() * simd::kGroup,
                             .depth = shape_.in_channels() / 2,
                             .a = reinterpret_cast<const float*>(points_.In(call.scratch)),
                             .a_stride = tile_size_ / 2,
                             .b = weights_->SideFrom(0, panels.begin),
                             .c = reinterpret_cast<float*>(sums_.In(call.scratch)),
                             .c_stride = kSumsSize};
    for (int64_t left = kPoints; left > 0; --left) {
      const RightSide after = product.b.At(product.depth, 0);
      gemm_.Run(product, {streams_, left > 1 ? after.data : weights_->panel(0, next_panel)});
      product.a += product.depth;
      product.b = after;
      product.c += product.columns;
    }
  }

  // For one row of tiles.
  void Finish(const Call& call, const op::Grid& grid, int64_t row, const int32_t* sums,
              Interval columns) const {
    const int64_t count = columns.size();
    int32_t* pixels = pixels_.In(call.scratch);
    for (int64_t x = 0; x < across_; ++x)
      routines_.back(sums + x * kSumsSize, count, pixels + 2 * x * count, 2 * across_ * count);
    const int64_t top = row % down_ * 2;
    for (int64_t y = top; y < std::min(top + 2, shape_.height.out);
         ++y, pixels += 2 * across_ * count) {
      const int64_t pixel = (row / down_ * shape_.height.out + y) * shape_.width.out;
      const LowPrecisionOutput::Block block = {
          .pixel = pixel,
          .column = columns.begin,
          .rows = shape_.width.out,
          .columns = std::min(count, shape_.out_channels() - columns.begin),
          .out = call.out<std::byte>() + (pixel * pitch_ + columns.begin) * out_bytes_,
          .pitch = pitch_,
          .spare = reinterpret_cast<float*>(pixels),
          .spare_stride = count};
      simd::Conversion conversion = output_.Begin(call, block, grid.scale);
      conversion.in.data = pixels;
      conversion.in.stride = count;
      convert_(conversion);
      output_.Complete(block);
    }
  }

  Linear shape_;
  std::shared_ptr<const PanelMatrix> weights_;
  MacroKernel gemm_;
  const simd::IntegerWinogradRoutines& routines_;
  simd::ConvertRoutine convert_;
  LowPrecisionInput input_;
  LowPrecisionOutput output_;
  int64_t down_;  // The tiles of one image.
  int64_t across_;
  int64_t row_size_;  // Of the input, with its padding.
  int64_t tile_size_;
  int64_t out_bytes_;
  int64_t pitch_;
  bool streams_;
  Partition partition_;
  Region<int16_t> staged_;
  Region<int16_t> points_;
  Region<int32_t> sums_;
  Region<int32_t> pixels_;
};

}  // namespace

MadeKernel MakeIntegerWinograd(const KernelRequest& request, const Linear& shape) {
  // With more, four times a sum might not fit in an i32.
  constexpr int64_t kMostChannels = (int64_t{1} << 31) / (int64_t{4} * 9 * 255 * 255);
  // A whole row of tiles is in the scratch.
  constexpr int64_t kWidest = 1024;
  const auto suits = [](const op::WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad_begin <= 2;
  };
  const int64_t channels = shape.in_channels();
  if (request.in[1].type == ElementType::kF32 || request.out[0].type == ElementType::kI32 ||
      simd::Int8MicroKernelsFor(request.cpu) != nullptr || !suits(shape.height) ||
      !suits(shape.width) || shape.weights.groups > 1 || channels % 16 != 0 || channels < 32 ||
      channels > kMostChannels || shape.out_channels() < 16 || shape.width.out > kWidest ||
      shape.height.out / 2 * (shape.width.out / 2) < IntegerWinograd::kBlockTiles)
    return nullptr;
  INFER_ASSIGN_OR_RETURN(std::shared_ptr<const PanelMatrix> weights,
                         IntegerWinogradWeightsOf(request));
  return request.New<IntegerWinograd>(request, shape, std::move(weights));
}

}  // namespace infer
