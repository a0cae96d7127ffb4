// Depthwise convolutions that go pixel by pixel: those over three axes, and transposed ones.
#include "kernels/native/convolution/depthwise_taps.h"

#include <algorithm>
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
  int64_t channels;
  simd::WeighRoutine weigh;
  Epilogue epilogue;

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const int64_t padded = weights->shape()[1];
    // Across the width, each tap of the other two axes has the same ones.
    const op::WindowAxes outer = {axes[0], axes[1], {}};
    const op::WindowAxis& width = axes[2];
    for (int64_t row = begin / width.out; row * width.out < end; ++row) {
      simd::WeightedRow rows[kMostTaps];
      size_t count = 0;
      ForEachTap(outer, OutputPixel::Of(outer, row), taps_of, [&](int64_t tap, int64_t input) {
        rows[count++] = {call.in(0) + input * width.in * channels,
                         static_cast<const float*>(weights->data()) + tap * width.size * padded};
      });
      for (int64_t pixel = std::max(begin, row * width.out);
           pixel < std::min(end, (row + 1) * width.out); ++pixel) {
        const AxisTaps across = taps_of(width, pixel - row * width.out);
        simd::WeightedRow taps[kMostTaps];
        size_t size = 0;
        for (int64_t tap = across.begin, x = across.input; tap < across.end;
             tap += across.step, x += across.input_step) {
          for (const simd::WeightedRow& from : std::span(rows, count))
            taps[size++] = {from.values + x * channels, from.weights + tap * padded};
        }
        weigh({taps, size}, channels, epilogue.TileAt(call, pixel, 0),
              call.out() + pixel * channels);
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
  kernel->AddPhase(
      request.out[0].count() / channels, CostOf(taps + 4, channels + 16),
      DepthwisePixels{
          std::move(weights),
          conv != nullptr ? Resolve(conv->window, x.shape) : transposed->Resolve(x.shape),
          conv != nullptr ? AxisTaps::Sliding : AxisTaps::Transposed, channels,
          simd::WeighRoutineFor(request.cpu.isa), Epilogue(request.cpu.isa, activation, channels)});
  return kernel;
}

}  // namespace infer
