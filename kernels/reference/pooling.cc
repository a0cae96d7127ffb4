#include <algorithm>

#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/window_taps.h"
#include "ops/convolution/pooling.h"

namespace infer::reference {
namespace {

struct Pooling {
  op::WindowAxes axes;
  ElementType type;
  int64_t channels;
  bool counts_padding;
  bool with_indices;

  // Both pool the channels [first, first + count) of one output pixel.
  template <typename W>
  void Max(const Call& call, int64_t pixel, int64_t first, int64_t count) const {
    W best[kBlock];
    int64_t places[kBlock];
    std::fill_n(best, count, Lowest<W>(type));
    std::fill_n(places, count, -1);
    const OutputPixel at = OutputPixel::Of(axes, pixel);
    const int64_t origin = at.batch * axes[0].in * axes[1].in * axes[2].in;
    ForEachTap(axes, at, AxisTaps::Sliding, [&](int64_t /*tap*/, int64_t input) {
      W values[kBlock];
      Widen(type, call.inputs[0], input * channels + first, count, values);
      for (int64_t i = 0; with_indices && i < count; ++i) {
        if (places[i] < 0 || (!IsNan(best[i]) && !(values[i] <= best[i])))
          places[i] = input - origin;
      }
      Combine(op::BinaryKind::kMax, best, values, count);
    });
    Narrow(type, call.outputs[0], pixel * channels + first, count, best);
    if (with_indices) std::copy_n(places, count, call.out<int64_t>(1) + pixel * channels + first);
  }

  void Average(const Call& call, int64_t pixel, int64_t first, int64_t count) const {
    double sums[kBlock];
    std::fill_n(sums, count, 0);
    const OutputPixel at = OutputPixel::Of(axes, pixel);
    ForEachTap(axes, at, AxisTaps::Sliding, [&](int64_t /*tap*/, int64_t input) {
      double values[kBlock];
      Widen(type, call.inputs[0], input * channels + first, count, values);
      Combine(op::BinaryKind::kAdd, sums, values, count);
    });
    int64_t divisor = 1;
    for (int i = 0; i < 3; ++i) {
      const op::WindowAxis& axis = axes[i];
      const AxisTaps taps =
          counts_padding ? AxisTaps::Within(axis, at.at[i], -axis.pad_begin, axis.in + axis.pad_end)
                         : AxisTaps::Sliding(axis, at.at[i]);
      divisor *= taps.end - taps.begin;
    }
    for (int64_t i = 0; i < count; ++i) sums[i] /= static_cast<double>(divisor);
    Narrow(type, call.outputs[0], pixel * channels + first, count, sums);
  }
};

MadeKernel Make(const op::Pool& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const Pooling pooling = {Resolve(op.window, x.shape), x.type, x.dim(-1),
                           op.kind == op::PoolKind::kAverageWithPad, op.with_indices};
  const auto pool = op.kind != op::PoolKind::kMax
                        ? &Pooling::Average
                        : WithWideType(x.type, []<typename W>(W) { return &Pooling::Max<W>; });
  const int64_t taps = Count(op.window.size);
  auto kernel = RangeKernel::Create(request, "pool");
  kernel->mutable_traits().flops = CostOf(request.out[0].count(), taps);
  kernel->AddPhase(request.out[0].count() / pooling.channels,
                   CostOf(kWideCost, pooling.channels, taps),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     for (int64_t pixel = begin; pixel < end; ++pixel) {
                       ForEachBlock(0, pooling.channels, [&](int64_t first, int64_t count) {
                         (pooling.*pool)(call, pixel, first, count);
                       });
                     }
                   });
  return kernel;
}

}  // namespace

MadeKernel MakePooling(const KernelRequest& request) {
  const auto* op = request.op.As<op::Pool>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
