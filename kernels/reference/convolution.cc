#include <algorithm>

#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/product.h"
#include "kernels/reference/wide.h"
#include "kernels/window_taps.h"
#include "ops/convolution/convolution.h"

namespace infer::reference {
namespace {

MadeKernel Make(const op::Conv& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const op::WindowAxes axes = Resolve(op.window, request.in[0].shape);
  const int64_t groups = op.groups;
  const int64_t channels = request.in[1].dim(1);
  const int64_t filters = request.in[1].dim(0) / groups;
  const int64_t taps = Count(op.window.size);
  const int64_t depth = taps * channels;
  // The terms of a sum go tap by tap, with the channels innermost.
  const Operand weights = {type, {{groups * filters, taps, channels}, {depth, 1, taps}}};
  return WithWrappingType(type, [&]<typename W>(W) {
    const auto patch = [=](const Call& call, int64_t group, int64_t pixel, int64_t first,
                           int64_t count, W* values) {
      std::fill_n(values, count, 0);
      ForEachTap(axes, OutputPixel::Of(axes, pixel), AxisTaps::Sliding,
                 [&](int64_t tap, int64_t input) {
                   const int64_t begin = std::max(tap * channels, first);
                   const int64_t end = std::min((tap + 1) * channels, first + count);
                   if (begin >= end) return;
                   Widen(type, call.inputs[0], (input * groups + group - tap) * channels + begin,
                         end - begin, values + (begin - first));
                 });
    };
    const auto filter = [=](const Call& call, int64_t group, int64_t index, int64_t first,
                            int64_t count, W* values) {
      weights.Read(call.inputs[1], (group * filters + index) * depth + first, count, values);
    };
    const int64_t pixels = request.out[0].count() / (groups * filters);
    return ProductKernel<W>(request, "conv",
                            {groups,
                             pixels,
                             filters,
                             depth,
                             /*grouped=*/true,
                             op.activation,
                             {request.memory(), patch},
                             {request.memory(), filter}});
  });
}

MadeKernel Make(const op::ConvTranspose& op, const KernelRequest& request) {
  const ElementType type = request.in[0].type;
  const op::WindowAxes axes = op.Resolve(request.in[0].shape);
  const int64_t groups = op.groups;
  const int64_t channels = request.in[1].dim(0) / groups;
  const int64_t filters = request.in[1].dim(1);
  const int64_t taps = Count(op.window.size);
  const int64_t items = request.out[0].count() / filters;  // One group of one pixel each.
  const double flops = CostOf(2, request.in[0].count(), filters, taps);
  auto kernel = RangeKernel::Create(request, "conv_transpose");
  kernel->mutable_traits().flops = flops;
  WithWrappingType(type, [&]<typename W>(W) {
    const Region<W> scratch = kernel->AddScratch<W>(channels + 2 * filters);
    kernel->AddPhase(
        items, 4 * flops / CostOf(items), [=](const Call& call, int64_t begin, int64_t end) {
          W* sums = scratch.In(call.scratch);
          W* weights = sums + filters;
          W* x = weights + filters;
          for (int64_t item = begin; item < end; ++item) {
            const int64_t group = item % groups;
            std::fill_n(sums, filters, 0);
            if (call.inputs[2] != nullptr)
              Widen(type, call.inputs[2], group * filters, filters, sums);
            ForEachTap(
                axes, OutputPixel::Of(axes, item / groups), AxisTaps::Transposed,
                [&](int64_t tap, int64_t input) {
                  Widen(type, call.inputs[0], (input * groups + group) * channels, channels, x);
                  for (int64_t c = 0; c < channels; ++c) {
                    Widen(type, call.inputs[1], (group * channels + c) * filters * taps + tap,
                          filters, weights, taps);
                    for (int64_t i = 0; i < filters; ++i) sums[i] += x[c] * weights[i];
                  }
                });
            Narrow(type, call.outputs[0], item * filters, filters, sums);
          }
        });
  });
  return kernel;
}

}  // namespace

MadeKernel MakeConvolution(const KernelRequest& request) {
  return ForOneOf<op::Conv, op::ConvTranspose>(request.op,
                                               [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
