// Windows that treat each channel apart: depthwise convolution and pooling.

#include "kernels/native/convolution/sliding_simd.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/convolution/depthwise_taps.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/linear.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

// Points `sliding` at the input of output row `row`, and returns the taps that it has there.
simd::Taps AimAtRow(simd::SlidingRow& sliding, const op::WindowAxis& height, const Band& band,
                    int64_t row) {
  const int64_t y = row % height.out;
  const int64_t row_size = sliding.width.in * sliding.channels;
  const simd::Taps taps = simd::TapsWithin(height, y, 0, height.in);
  const int64_t first = row / height.out * height.in + y * height.stride - height.pad_begin +
                        taps.begin * height.dilation;
  const int64_t index = taps.count() > 0 ? first - band.in_first : 0;
  sliding.in = band.in + (band.ring > 0 ? index % band.ring : index) * row_size;
  sliding.wrap_row = band.ring > 0 ? CeilDiv(band.ring - index % band.ring, height.dilation) : -1;
  sliding.wrap_size = band.ring * row_size;
  sliding.in_rows = taps.count();
  sliding.in_stride = height.dilation * row_size;
  sliding.out = band.out + (row - band.rows.begin) * sliding.width.out * sliding.out_pitch;
  return taps;
}

class Depthwise final : public LinearKernel {
 public:
  Depthwise(const KernelRequest& request, const Linear& shape,
            std::shared_ptr<const Tensor> weights)
      : LinearKernel(request, shape, "depthwise"),
        weights_(std::move(weights)),
        routine_(simd::DepthwiseRoutineFor(request.cpu.isa, shape.width)) {
    if (!request.in.has(Epilogue::kResidual))
      pair_ = simd::DepthwisePairRoutineFor(request.cpu.isa, shape.height, shape.width);
    if (pair_ != nullptr) rows_.efficient_count = 2;
    traits_.chunks = {ChunksFor(shape.multiplies() / 8, shape.out_rows(), request.cpu)};
    // The products around a layer with so few pixels share their columns between the threads. Doing
    // the same keeps each channel on its core.
    by_channels_ =
        traits_.chunks[0] > 1 && shape.pixels() <= 64 && Groups() >= 4 * int64_t{request.cpu.cores};
    if (by_channels_) traits_.chunks = {request.cpu.cores};
    const op::WindowAxis& width = shape.width;
    one_axis_ = width.in == 1 && width.out == 1 && width.size == 1 && width.pad_begin == 0;
    rows_.reads_ring = !one_axis_;
    if (!one_axis_) return;
    routine_ = simd::DepthwiseRoutineFor(request.cpu.isa, shape.height);
    rows_.efficient_count = 16;
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    if (!by_channels_) return RowKernel::Run(call, phase, chunk);
    const Interval groups = Share(Groups(), traits_.chunks[0], chunk);
    Compute(call, BandOf(call, {0, shape_.out_rows()}),
            {groups.begin * simd::kWeightPadding,
             std::min(groups.end * simd::kWeightPadding, shape_.in_channels())});
    return absl::OkStatus();
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    Compute(call, band, {0, shape_.in_channels()});
  }

  bool WriteBf16() override {
    to_bf16_ = !epilogue_.has_second_pass() && pitch_ % 2 == 0;
    if (to_bf16_) SetOutputPitch(pitch_ / 2);
    return to_bf16_;
  }

 private:
  int64_t Groups() const { return CeilDiv(shape_.in_channels(), simd::kWeightPadding); }

  // Rows of one pixel are taken as the pixels of one row.
  void ComputeAlong(const Call& call, const Band& band, Interval channels) const {
    const op::WindowAxis& axis = shape_.height;
    for (int64_t row = band.rows.begin; row < band.rows.end;) {
      const int64_t start = row % axis.out * axis.stride - axis.pad_begin;
      const int64_t skipped = std::clamp<int64_t>(start, 0, axis.in);
      op::WindowAxis part = axis;
      part.out = std::min(band.rows.end - row, axis.out - row % axis.out);
      part.pad_begin = std::max<int64_t>(-start, 0);
      part.in = std::clamp(start + (part.out - 1) * axis.stride + axis.extent(), skipped, axis.in) -
                skipped;
      const simd::SlidingRow sliding = {
          .in = band.in + (part.in > 0 ? row / axis.out * axis.in + skipped - band.in_first : 0) *
                              shape_.in_channels(),
          .in_rows = 1,
          .width = part,
          .channels = shape_.in_channels(),
          .count = channels.size(),
          .out = band.out + (row - band.rows.begin) * pitch_,
          .out_pitch = pitch_,
          .to_bf16 = to_bf16_,
          .weights = static_cast<const float*>(weights_->data()) + channels.begin,
          .epilogue = epilogue_.TileAt(call, row, channels.begin)};
      routine_(sliding);
      epilogue_.Activate(sliding.out, part.out, sliding.count, pitch_);
      row += part.out;
    }
  }

  void Compute(const Call& call, Band band, Interval channels) const {
    band.in += channels.begin;
    band.out += channels.begin;
    if (one_axis_) return ComputeAlong(call, band, channels);
    const int64_t width = shape_.width.out;
    simd::SlidingRow sliding = {.width = shape_.width,
                                .channels = shape_.in_channels(),
                                .count = channels.size(),
                                .out_pitch = pitch_,
                                .to_bf16 = to_bf16_};
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
      const simd::Taps taps = AimAtRow(sliding, shape_.height, band, row);
      sliding.weights = static_cast<const float*>(weights_->data()) + channels.begin;
      sliding.epilogue = epilogue_.TileAt(call, row * width, channels.begin);
      const int64_t below = (row + 1) % shape_.height.out;
      const bool pairs = pair_ != nullptr && row + 1 < band.rows.end && below > 0;
      if (pairs) {
        sliding.in_rows =
            simd::TapsWithin(shape_.height, below, 0, shape_.height.in).end + 1 - taps.begin;
        pair_(sliding, taps.begin);
        ++row;
      } else {
        sliding.weights += taps.begin * shape_.width.size * weights_->shape()[1];
        routine_(sliding);
      }
      epilogue_.Activate(sliding.out, pairs ? 2 * width : width, sliding.count, pitch_);
    }
  }
  std::shared_ptr<const Tensor> weights_;
  simd::SlidingRoutine routine_;
  simd::PairRoutine pair_ = nullptr;
  bool by_channels_ = false;
  bool one_axis_ = false;
  bool to_bf16_ = false;
};

class PoolRows final : public RowKernel {
 public:
  PoolRows(const KernelRequest& request, op::PoolKind kind, const op::WindowAxis& height,
           const op::WindowAxis& width)
      : kind_(kind), height_(height), routine_(simd::PoolRoutineFor(request.cpu.isa, kind)) {
    const int64_t channels = request.in[0].shape.back();
    sliding_ = {.width = width, .channels = channels, .out_pitch = channels};
    rows_ = {.in_count = request.in[0].count() / (width.in * channels),
             .out_count = request.out[0].count() / (width.out * channels),
             .in_size = width.in * channels,
             .out_size = width.out * channels,
             .reads_ring = true};
    const double flops = static_cast<double>(request.out[0].count()) *
                         static_cast<double>(height.size) * static_cast<double>(width.size);
    traits_ = {.name = kind == op::PoolKind::kMax ? "max pool" : "average pool",
               .chunks = {ChunksFor(flops / 8, rows_.out_count, request.cpu)},
               .flops = flops};
  }

  Interval InputRows(Interval out) const override { return RowsUnder(height_, out); }

  bool SetOutputPitch(int64_t pitch) override {
    sliding_.out_pitch = pitch;
    rows_.out_size = sliding_.width.out * pitch;
    return true;
  }

  void ComputeRows(const Call& /*call*/, const Band& band) const override {
    simd::SlidingRow sliding = sliding_;
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
      simd::Taps taps = AimAtRow(sliding, height_, band, row);
      if (kind_ == op::PoolKind::kAverageWithPad) {
        taps = simd::TapsWithin(height_, row % height_.out, -height_.pad_begin,
                                height_.in + height_.pad_end);
      }
      sliding.counted_rows = taps.count();
      routine_(sliding);
    }
  }

 private:
  op::PoolKind kind_;
  op::WindowAxis height_;
  simd::SlidingRow sliding_;
  simd::SlidingRoutine routine_;
};

}  // namespace

MadeKernel MakeDepthwise(const KernelRequest& request, const Linear& shape) {
  const PlainLayout& layout = shape.weights;
  if (layout.channels != 1 || layout.columns != 1 || !shape.is_planar() ||
      !request.in[1].is_constant())
    return nullptr;
  INFER_ASSIGN_OR_RETURN(auto weights, DepthwiseWeightsOf(request));
  return request.New<Depthwise>(request, shape, std::move(weights));
}

MadeKernel MakeNativePool(const KernelRequest& request) {
  const auto* pool = request.op.As<op::Pool>();
  if (pool == nullptr || pool->with_indices || request.in[0].rank() > 4) return nullptr;
  op::WindowAxes axes = Resolve(pool->window, request.in[0].shape);
  if (request.in[0].rank() == 3) std::swap(axes[1], axes[2]);
  if (!std::ranges::all_of(axes, simd::IsNeverEmpty)) return nullptr;
  return request.New<PoolRows>(request, pool->kind, axes[1], axes[2]);
}

}  // namespace infer
