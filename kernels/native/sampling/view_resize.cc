// Resizes a picture of a few channels where it lies. Each row of the result blends the rows that it
// needs into one line of f32, and then that line's pixels.

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/native.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"
#include "kernels/resize_taps.h"
#include "kernels/strided_view.h"

namespace infer {
namespace {

// One row of a view.
struct PixelRow {
  int64_t width;
  int64_t pixel_stride;
  int64_t channels = 1;
  int64_t channel_stride = 0;

  explicit PixelRow(const lowered::ViewResize& op)
      : width(op.axes[1].in), pixel_stride(op.view.strides[op.axes[1].axis].value()) {
    if (op.axes[1].axis + 1 == op.view.shape.rank()) return;
    channels = op.view.shape.back().value();
    channel_stride = op.view.strides.back().value();
  }

  // From its first element to its last.
  int64_t span() const { return (width - 1) * pixel_stride + (channels - 1) * channel_stride + 1; }
};

struct PictureResize {
  using Tap = ResizeTaps::Tap;

  simd::PitchedBlendRoutine blend;
  size_t element_bytes;
  StridedView pictures;
  int64_t pitch;
  PixelRow row;
  int64_t out_height;
  int64_t out_width;
  float extrapolation;
  Region<Tap> tables[2];
  int64_t taps[2];
  Region<float> line;

  template <int kChannels, int kTaps>
  void BlendPixels(const float* in, const Tap* tap, float* out) const {
    const int64_t each = kTaps > 0 ? kTaps : taps[1];
    const int64_t pixel_stride = row.pixel_stride;
    const int64_t channel_stride = row.channel_stride;
    for (const float* end = out + out_width * kChannels; out != end; tap += each) {
      float sums[kChannels];
      std::fill_n(sums, kChannels, tap->index == ResizeTaps::kOutside ? extrapolation : 0);
#pragma GCC unroll 2
      for (int64_t j = 0; j < each; ++j) {
        if (tap[j].weight == 0) continue;
        const auto weight = static_cast<float>(tap[j].weight);
        const float* pixel = in + tap[j].index * pixel_stride;
#pragma GCC unroll 4
        for (int c = 0; c < kChannels; ++c) sums[c] += weight * pixel[c * channel_stride];
      }
#pragma GCC unroll 4
      for (const float sum : sums) *out++ = sum;
    }
  }

  template <int kTaps>
  auto PixelRoutine() const {
    constexpr decltype(&PictureResize::BlendPixels<1, 0>) kRoutines[] = {
        &PictureResize::BlendPixels<1, kTaps>, &PictureResize::BlendPixels<2, kTaps>,
        &PictureResize::BlendPixels<3, kTaps>, &PictureResize::BlendPixels<4, kTaps>};
    return kRoutines[row.channels - 1];
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const auto blend_pixels = taps[1] == 2 ? PixelRoutine<2>() : PixelRoutine<0>();
    const int64_t out_size = out_width * row.channels;
    for (int64_t y = begin; y < end; ++y) {
      float* out = call.out() + y * out_size;
      const Tap* rows = tables[0].In(call.workspace) + y % out_height * taps[0];
      if (rows->index == ResizeTaps::kOutside) {
        std::fill_n(out, out_size, extrapolation);
        continue;
      }
      blend(call.in<std::byte>(0) + pictures.OffsetOf(y / out_height) * element_bytes,
            {rows, rows + taps[0]}, pitch, row.span(), line.In(call.scratch));
      (this->*blend_pixels)(line.In(call.scratch), tables[1].In(call.workspace), out);
    }
  }
};

}  // namespace

bool FitsViewResize(const lowered::ViewResize& op) {
  constexpr int64_t kMostChannels = 4;
  if (op.axes[0].axis + 1 != op.axes[1].axis || op.axes[1].axis + 2 < op.view.shape.rank())
    return false;
  const PixelRow row(op);
  return row.channels <= kMostChannels && row.span() <= kMostChannels * row.width * row.channels;
}

MadeKernel MakeViewResize(const KernelRequest& request) {
  const auto* op = request.op.As<lowered::ViewResize>();
  if (op == nullptr) return nullptr;
  const int axis = op->axes[0].axis;
  const ResizeTaps down(op->resize, op->axes[0]);
  const ResizeTaps across(op->resize, op->axes[1]);
  Ints dims = op->view.shape.values();
  Ints strides = op->view.strides.values();
  const int64_t pitch = strides[axis];
  dims.resize(axis);
  strides.resize(axis);
  const PixelRow row(*op);
  auto kernel = RangeKernel::Create(request, "resize", Backend::kNative);
  const PictureResize resize = {
      .blend = simd::PitchedBlendRoutineFor(request.cpu.isa, request.in[0].type),
      .element_bytes = SizeOf(request.in[0].type),
      .pictures = {dims, strides, op->view.offset.value()},
      .pitch = pitch,
      .row = row,
      .out_height = op->axes[0].out,
      .out_width = op->axes[1].out,
      .extrapolation = op->resize.extrapolation_value,
      .tables = {down.AddTable(*kernel), across.AddTable(*kernel)},
      .taps = {down.count(), across.count()},
      .line = kernel->AddScratch<float>(row.span())};
  kernel->AddPhase(
      Count(dims) * resize.out_height,
      CostOf(row.span(), down.count()) + CostOf(6, resize.out_width, row.channels, across.count()),
      resize);
  return kernel;
}

}  // namespace infer
