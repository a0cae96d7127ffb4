#include <algorithm>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "kernels/native/factories.h"
#include "kernels/native/product/linear.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/range_kernel.h"
#include "kernels/window_taps.h"
#include "ops/convolution/convolution.h"

namespace infer {
namespace {

// Each tap that reaches a row of the result is one matrix product, from a row of the input into
// every stride-th pixel. No zero is ever multiplied, and nothing is laid out in between.
struct TransposedRows {
  MacroKernel gemm;
  std::shared_ptr<const PanelMatrix> weights;
  op::WindowAxes rows;  // With a trivial width, so that their pixels are rows.
  op::WindowAxis width;
  int64_t tiles;  // In a row.
  bool streams;   // The weights do not stay in the cache.

  void AddTap(const float* in, int64_t row_tap, int64_t tap, Interval pixels, float* out) const {
    const PlainLayout& layout = weights->layout();
    const int64_t shift = tap * width.dilation - width.pad_begin;
    const auto inputs_before = [&](int64_t output) {
      return std::min(CeilDiv(std::max<int64_t>(output - shift, 0), width.stride), width.in);
    };
    const int64_t first = inputs_before(pixels.begin);
    const int64_t count = inputs_before(pixels.end) - first;
    for (int64_t group = 0; count > 0 && group < layout.groups; ++group) {
      gemm.Run(
          {.rows = count,
           .columns = layout.columns,
           .depth = layout.channels,
           .a = in + (first * layout.groups + group) * layout.channels,
           .a_stride = layout.groups * layout.channels,
           .b = weights->SideFrom(group, 0).At((row_tap * width.size + tap) * layout.channels, 0),
           .c = out + ((first * width.stride + shift) * layout.groups + group) * layout.columns,
           .c_stride = width.stride * layout.groups * layout.columns,
           .accumulates = true},
          {.streams = streams});
    }
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const PlainLayout& layout = weights->layout();
    const int64_t channels = layout.groups * layout.columns;
    for (int64_t item = begin; item < end; ++item) {
      const int64_t row = item / tiles;
      const Interval pixels = Share(width.out, tiles, item % tiles);
      float* out = call.out() + row * width.out * channels;
      if (call.in(2) == nullptr)
        std::fill_n(out + pixels.begin * channels, pixels.size() * channels, 0.0F);
      for (int64_t x = pixels.begin; call.in(2) != nullptr && x < pixels.end; ++x)
        std::copy_n(call.in(2), channels, out + x * channels);
      ForEachTap(rows, OutputPixel::Of(rows, row), AxisTaps::Transposed,
                 [&](int64_t row_tap, int64_t input) {
                   const float* in =
                       call.in(0) + input * width.in * layout.groups * layout.channels;
                   for (int64_t tap = 0; tap < width.size; ++tap)
                     AddTap(in, row_tap, tap, pixels, out);
                 });
    }
  }
};

}  // namespace

MadeKernel MakeNativeConvTranspose(const KernelRequest& request) {
  const auto* op = request.op.As<op::ConvTranspose>();
  if (op == nullptr || !request.in[1].is_constant()) return nullptr;
  const Fact& filter = request.in[1];
  const int64_t taps = Count(op->window.size);
  const PlainLayout layout = {.groups = op->groups,
                              .columns = filter.dim(1),
                              .taps = taps,
                              .channels = filter.dim(0) / op->groups,
                              .group_stride = filter.count() / op->groups,
                              .column_stride = taps,
                              .channel_stride = filter.dim(1) * taps};
  INFER_ASSIGN_OR_RETURN(auto weights, PanelsOf(request, layout));
  op::WindowAxes rows = op->Resolve(request.in[0].shape);
  const op::WindowAxis width = std::exchange(rows[2], {});
  const int64_t lines = request.in[0].dim(0) * rows[0].out * rows[1].out;
  // A tile's pixels stay in the cache through all the taps, unless that leaves too few to repay
  // fetching the weights.
  const double pixel_bytes =
      CostOf(sizeof(float), filter.dim(0) + CostOf(width.stride, op->groups, layout.columns));
  const auto most = static_cast<int64_t>(std::max(CostOf(request.cpu.l2) / 2 / pixel_bytes, 96.0));
  const int64_t tiles =
      std::min(RoundUp(CeilDiv(width.in, most), lines == 1 ? request.cpu.cores : 1), width.out);
  const bool streams = std::cmp_greater(weights->bytes(), request.cpu.l2 / 2);
  const int64_t count = lines * tiles;
  const double multiplies = CostOf(request.in[0].count(), layout.columns, taps);
  auto kernel = RangeKernel::Create(request, "conv_transpose", Backend::kNative);
  kernel->mutable_traits().absorbed = 0b10;
  kernel->mutable_traits().flops = 2 * multiplies;
  kernel->AddPhase(count, (multiplies / 2 + CostOf(request.out[0].bytes())) / CostOf(count),
                   TransposedRows{MacroKernel(request.cpu.isa), std::move(weights), rows, width,
                                  tiles, streams});
  return kernel;
}

}  // namespace infer
