// Depthwise convolutions that go pixel by pixel: those over three axes, and transposed ones.
#include "kernels/native/convolution/depthwise_taps.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/convolution/sliding_simd.h"
#include "kernels/native/factories.h"
#include "kernels/native/product/epilogue.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"
#include "kernels/window_taps.h"
#include "ops/convolution/convolution.h"

namespace infer {
namespace {

constexpr int64_t kMostTaps = 512;

absl::StatusOr<Tensor> ChannelsLast(const KernelRequest& request, int64_t channels, int64_t taps) {
  const int64_t padded = RoundUp(channels, simd::kWeightPadding);
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                         request.store.Plain(request.in[1]));
  INFER_ASSIGN_OR_RETURN(Tensor form, Tensor::Allocate(ElementType::kF32, {taps, padded}));
  const std::span<const float> from = plain->values<float>();
  float* to = form.mutable_values<float>().data();
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t channel = 0; channel < padded; ++channel)
      *to++ = channel < channels ? from[channel * taps + tap] : 0;
  }
  return form;
}

struct DepthwisePixels {
  std::shared_ptr<const Tensor> weights;
  op::WindowAxes axes;
  AxisTaps (*taps_of)(const op::WindowAxis& axis, int64_t at);
  // Away from the edges, outputs `period` apart have the same taps, on inputs `advance` apart.
  int64_t period;
  int64_t advance;
  int64_t channels;
  simd::WeighRoutine weigh;
  Epilogue epilogue;

  // Computes outputs of one row from `x` on, a period apart and before `end`, while their taps are
  // the same. Gives how many. `rows` are the taps of the other two axes.
  int64_t WeighRun(const Call& call, std::span<const simd::WeightedRow> rows, int64_t row,
                   int64_t x, int64_t end) const {
    const op::WindowAxis& width = axes[2];
    const AxisTaps across = taps_of(width, x);
    const auto is_alike = [&](int64_t later) {
      const AxisTaps other = taps_of(width, x + later * period);
      return across.begin < across.end && other.begin == across.begin && other.end == across.end;
    };
    int64_t size = 1;
    if (const int64_t most = CeilDiv(end - x, period); most > 1 && is_alike(1)) {
      const auto later = std::views::iota(size, most);
      size += std::ranges::partition_point(later, is_alike) - later.begin();
    }
    simd::WeightedRow taps[kMostTaps];
    size_t count = 0;
    for (int64_t tap = across.begin, input = across.input; tap < across.end;
         tap += across.step, input += across.input_step) {
      for (const simd::WeightedRow& from : rows)
        taps[count++] = {from.values + input * channels, from.weights + tap * weights->shape()[1]};
    }
    const int64_t pixel = row * width.out + x;
    weigh({taps, count}, channels, {size, advance * channels, period},
          epilogue.TileAt(call, pixel, 0), call.out() + pixel * channels);
    return size;
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const int64_t padded = weights->shape()[1];
    const op::WindowAxes outer = {axes[0], axes[1], {}};
    const op::WindowAxis& width = axes[2];
    for (int64_t row = begin / width.out; row * width.out < end; ++row) {
      simd::WeightedRow rows[kMostTaps];
      size_t count = 0;
      ForEachTap(outer, OutputPixel::Of(outer, row), taps_of, [&](int64_t tap, int64_t input) {
        rows[count++] = {call.in(0) + input * width.in * channels,
                         static_cast<const float*>(weights->data()) + tap * width.size * padded};
      });
      const int64_t first = std::max<int64_t>(begin - row * width.out, 0);
      const int64_t last = std::min(end - row * width.out, width.out);
      for (int64_t start = first; start < std::min(first + period, last); ++start) {
        for (int64_t x = start; x < last;)
          x += period * WeighRun(call, {rows, count}, row, x, last);
      }
    }
    epilogue.Activate(call.out() + begin * channels, end - begin, channels, channels);
  }
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Tensor>> DepthwiseWeightsOf(const KernelRequest& request) {
  const Fact& filter = request.in[1];
  return FormOf<Tensor>(request, 1, {"depthwise"}, [&] {
    return ChannelsLast(request, filter.dim(0), filter.count() / filter.dim(0));
  });
}

MadeKernel MakeDepthwiseTaps(const KernelRequest& request) {
  const auto* conv = request.op.As<op::Conv>();
  const auto* transposed = request.op.As<op::ConvTranspose>();
  if (transposed == nullptr && (conv == nullptr || request.in[0].rank() != 5)) return nullptr;
  const Fact& x = request.in[0];
  const int64_t channels = x.dim(-1);
  const op::Activation activation = conv != nullptr ? conv->activation : op::Activation();
  if ((conv != nullptr ? conv->groups : transposed->groups) != channels ||
      request.out[0].dim(-1) != channels || !request.in[1].is_constant() ||
      request.in[1].count() > channels * kMostTaps ||
      !Epilogue::Supports(request.cpu.isa, activation))
    return nullptr;
  INFER_ASSIGN_OR_RETURN(auto weights, DepthwiseWeightsOf(request));
  auto kernel = RangeKernel::Create(request, "depthwise taps", Backend::kNative);
  const int64_t taps = weights->shape()[0];
  kernel->mutable_traits().absorbed = 0b10;
  kernel->mutable_traits().flops = CostOf(2, (conv != nullptr ? request.out[0] : x).count(), taps);
  const op::WindowAxes axes =
      conv != nullptr ? Resolve(conv->window, x.shape) : transposed->Resolve(x.shape);
  const int64_t stride = axes[2].stride;
  kernel->AddPhase(request.out[0].count() / channels, CostOf(taps + 4, channels + 16) / 4,
                   DepthwisePixels{std::move(weights), axes,
                                   conv != nullptr ? AxisTaps::Sliding : AxisTaps::Transposed,
                                   conv != nullptr ? 1 : stride, conv != nullptr ? stride : 1,
                                   channels, simd::WeighRoutineFor(request.cpu.isa),
                                   Epilogue(request.cpu.isa, activation, channels)});
  return kernel;
}

}  // namespace infer
