// Depthwise convolution in int8. The rows under a window are interleaved, so that one dot product
// takes up to four taps of each channel.

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/native/convolution/patches.h"
#include "kernels/native/factories.h"
#include "kernels/native/low_precision/input.h"
#include "kernels/native/low_precision/lines_simd.h"
#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/low_precision/output.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/linear.h"
#include "kernels/regions.h"

namespace infer {
namespace {

class IntegerDepthwise final : public Kernel {
 public:
  IntegerDepthwise(const KernelRequest& request, const Linear& shape,
                   std::shared_ptr<const InterleavedWeights> weights)
      : shape_(shape),
        weights_(std::move(weights)),
        input_(request, weights_->panels.packing(), simd::LeftBytesOf(request.cpu.isa)),
        output_(request),
        multiply_(simd::ChannelRoutineFor(request.cpu.isa, weights_->panels.packing())),
        each_(weights_->panels.packing().depth),
        interleave_(each_ == 4 ? simd::LineRoutinesFor(request.cpu.isa).interleave_bytes
                               : simd::LineRoutinesFor(request.cpu.isa).interleave_shorts),
        to_(request.out[0].type),
        channels_(shape.in_channels()),
        pitch_(channels_),
        planes_(CeilDiv(shape.height.size, each_)),
        plane_size_(PaddedSize(shape.width) * channels_),
        line_bytes_(shape.width.in * channels_ * int64_t{sizeof(float)} / each_),
        ring_rows_(std::min(shape.height.extent(), shape.height.in)),
        segments_(request.memory()) {
    constexpr int64_t kMostBandPixels = 256;
    // A band stays in the first-level cache, and if it can, has whole tiles of four pixels.
    const int64_t fitting =
        std::min(request.cpu.l1 / 2 / (planes_ * plane_size_ * int64_t{sizeof(float)}),
                 kMostBandPixels / shape.width.out);
    const int64_t whole =
        shape.width.out < kMostBandPixels / 4 ? 4 / std::gcd(shape.width.out, 4) : 1;
    band_rows_ = std::min(std::max(fitting / whole, int64_t{1}) * whole, shape.out_rows());
    segments_.reserve(shape.width.size * planes_);
    for (int64_t tap = 0; tap < shape.width.size; ++tap) {
      for (int64_t plane = 0; plane < planes_; ++plane)
        segments_.push_back(plane * plane_size_ + tap * shape.width.dilation * channels_);
    }
    const double cycles = shape.multiplies() * request.cpu.cycles_per_multiply();
    traits_ = {.name = "int8 depthwise",
               .chunks = {ChunksFor(cycles, CeilDiv(shape.out_rows(), band_rows_), request.cpu)},
               .flops = 2 * shape.multiplies(),
               .absorbed = 0b10,
               .in_place = Epilogue::kInPlace};
    const int64_t pixels = band_rows_ * shape.width.out;
    offsets_ = AddRegion<int64_t>(traits_.scratch_bytes, pixels);
    staged_ =
        AddRegion<float>(traits_.scratch_bytes, band_rows_ * planes_ * plane_size_ + simd::kGroup);
    blank_ = AddRegion<std::byte>(traits_.scratch_bytes, line_bytes_);
    if (!input_.is_ready())
      ring_ = AddRegion<std::byte>(traits_.scratch_bytes, ring_rows_ * line_bytes_);
    if (output_.needs_spare()) spare_ = AddRegion<float>(traits_.scratch_bytes, pixels * channels_);
  }

  bool SetOutputPitch(int64_t pitch) override {
    pitch_ = pitch;
    return true;
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const op::Grid grid = input_.GridOf(call);
    if (!call.continues) SetUp(call, static_cast<uint8_t>(input_.ZeroOf(grid)));
    const Interval bands = Share(CeilDiv(shape_.out_rows(), band_rows_), traits_.chunks[0], chunk);
    int64_t converted = 0;
    for (int64_t band = bands.begin; band < bands.end; ++band) {
      const Interval rows = {band * band_rows_,
                             std::min((band + 1) * band_rows_, shape_.out_rows())};
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        if (!input_.is_ready()) Convert(call, grid, row, converted);
        Stage(call, row, staged_.In(call.scratch) + (row - rows.begin) * planes_ * plane_size_);
      }
      Multiply(call, grid, {rows.begin * shape_.width.out, rows.end * shape_.width.out});
    }
    return absl::OkStatus();
  }

 private:
  // What is the same for every band: where its pixels start, and the padding.
  void SetUp(const Call& call, uint8_t zero) const {
    int64_t* offsets = offsets_.In(call.scratch);
    for (int64_t row = 0; row < band_rows_; ++row) {
      for (int64_t x = 0; x < shape_.width.out; ++x)
        *offsets++ = row * planes_ * plane_size_ + x * shape_.width.stride * channels_;
    }
    std::memset(blank_.In(call.scratch), zero, line_bytes_);
    const int64_t before = shape_.width.pad_begin * channels_;
    const int64_t end = before + shape_.width.in * channels_;
    for (int64_t plane = 0; plane < band_rows_ * planes_; ++plane) {
      float* line = staged_.In(call.scratch) + plane * plane_size_;
      std::memset(line, zero, before * sizeof(float));
      std::memset(line + end, zero, (plane_size_ - end) * sizeof(float));
    }
  }

  // Brings the input of output row `row` into the ring, which holds the rows before `converted`.
  void Convert(const Call& call, const op::Grid& grid, int64_t row, int64_t& converted) const {
    const Interval rows = RowsUnder(shape_.height, {row, row + 1});
    const int64_t size = shape_.width.in * channels_;
    for (converted = std::max(converted, rows.begin); converted < rows.end; ++converted) {
      input_.Convert(grid, call.in<std::byte>(0) + converted * size * input_.element_bytes(), size,
                     ring_.In(call.scratch) + converted % ring_rows_ * line_bytes_);
    }
  }

  void Stage(const Call& call, int64_t row, float* planes) const {
    const op::WindowAxis& height = shape_.height;
    const int64_t image = row / height.out;
    const int64_t top = (row - image * height.out) * height.stride - height.pad_begin;
    for (int64_t plane = 0; plane < planes_; ++plane) {
      const std::byte* lines[sizeof(float)];
      for (int64_t i = 0; i < each_; ++i) {
        const int64_t tap = plane * each_ + i;
        const int64_t y = top + tap * height.dilation;
        const int64_t index = image * height.in + y;
        lines[i] = tap >= height.size || y < 0 || y >= height.in ? blank_.In(call.scratch)
                   : input_.is_ready() ? call.in<std::byte>(0) + index * line_bytes_
                                       : ring_.In(call.scratch) + index % ring_rows_ * line_bytes_;
      }
      interleave_(lines, shape_.width.in * channels_,
                  planes + plane * plane_size_ + shape_.width.pad_begin * channels_);
    }
  }

  void Multiply(const Call& call, const op::Grid& grid, Interval pixels) const {
    void* out = call.out<std::byte>() + pixels.begin * pitch_ * SizeOf(to_);
    simd::Product product = {.rows = pixels.size(),
                             .columns = channels_,
                             .depth = 1,
                             .a = staged_.In(call.scratch),
                             .a_rows = offsets_.In(call.scratch),
                             .segments = segments_.data(),
                             .segment_count = std::ssize(segments_),
                             .b = weights_->panels.SideFrom(0, 0),
                             .c = static_cast<float*>(out),
                             .c_stride = pitch_,
                             .bias_factor = -input_.ZeroOf(grid)};
    if (product.bias_factor != 0)
      product.epilogue.bias = reinterpret_cast<const float*>(weights_->sums.data());
    Interruption::Report(product.rows * product.segment_count * channels_ / simd::kGroup);
    if (to_ == ElementType::kI32) return multiply_(product);
    const LowPrecisionOutput::Block block = {
        pixels.begin, 0, pixels.size(), channels_, out, pitch_, spare_.In(call.scratch), channels_};
    const simd::OutputStage stage(output_.Begin(call, block, grid.scale));
    product.epilogue.stage = &stage;
    multiply_(product);
    output_.Complete(block);
  }

  Linear shape_;
  std::shared_ptr<const InterleavedWeights> weights_;
  LowPrecisionInput input_;
  LowPrecisionOutput output_;
  simd::ChannelRoutine multiply_;
  int64_t each_;  // The rows in a dword.
  decltype(simd::LineRoutines::interleave_bytes) interleave_;
  ElementType to_;
  int64_t channels_;
  int64_t pitch_;
  int64_t planes_;  // The lines of dwords that one output row reads.
  int64_t plane_size_;
  int64_t line_bytes_;  // Of an input row, as it is multiplied.
  int64_t ring_rows_;
  int64_t band_rows_ = 1;
  std::pmr::vector<int64_t> segments_;
  Region<int64_t> offsets_;
  Region<float> staged_;
  Region<std::byte> blank_;
  Region<std::byte> ring_;
  Region<float> spare_;
};

}  // namespace

MadeKernel MakeIntegerDepthwise(const KernelRequest& request, const Linear& shape) {
  constexpr double kMostStaged = 1 << 26;
  const double staged = static_cast<double>(PaddedSize(shape.width)) *
                        static_cast<double>(shape.in_channels()) *
                        static_cast<double>(shape.height.size);
  if (request.in[1].type == ElementType::kF32 || shape.weights.channels != 1 ||
      shape.weights.columns != 1 || shape.weights.groups == 1 || staged > kMostStaged)
    return nullptr;
  // The filter's rows take the place of the channels that other products interleave.
  const PlainLayout layout = {.columns = shape.out_channels(),
                              .taps = shape.width.size,
                              .channels = shape.height.size,
                              .column_stride = shape.height.size * shape.width.size,
                              .channel_stride = shape.width.size};
  INFER_ASSIGN_OR_RETURN(std::shared_ptr<const InterleavedWeights> weights,
                         InterleavedWeightsOf(request, layout));
  return request.New<IntegerDepthwise>(request, shape, std::move(weights));
}

}  // namespace infer
