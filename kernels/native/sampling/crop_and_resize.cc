#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "kernels/crop_samples.h"
#include "kernels/native/factories.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"

namespace infer {
namespace {

struct Cropper {
  using Column = std::optional<CropSamples::Sample>;

  // With few channels, a call for each pixel would cost more than its arithmetic.
  template <int kChannels>
  void BlendRow(const float* image, CropSamples::Sample y, const Column* columns,
                float* out) const {
    const int64_t channels = kChannels > 0 ? kChannels : samples.crops()[3];
    const int64_t width = samples.images()[2];
    for (int64_t i = 0; i < samples.crops()[2]; ++i, out += channels) {
      if (!columns[i]) {
        std::fill_n(out, channels, outside);
        continue;
      }
      const CropSamples::Sample x = *columns[i];
      if constexpr (kChannels > 0) {
        const auto along_row = [&](int64_t row, int channel) {
          const float left = image[(row * width + x.low) * kChannels + channel];
          return left + (image[(row * width + x.high) * kChannels + channel] - left) * x.fraction;
        };
        for (int channel = 0; channel < kChannels; ++channel) {
          const float top = along_row(y.low, channel);
          out[channel] = top + (along_row(y.high, channel) - top) * y.fraction;
        }
      } else {
        const ResizeTaps::Tap taps[] = {
            {y.low * width + x.low, (1 - y.fraction) * (1 - x.fraction)},
            {y.low * width + x.high, (1 - y.fraction) * x.fraction},
            {y.high * width + x.low, y.fraction * (1 - x.fraction)},
            {y.high * width + x.high, y.fraction * x.fraction}};
        blend(image, {taps, std::size(taps)}, channels, false, out);
      }
    }
  }

  // Over the rows of all the crops.
  absl::Status operator()(const Call& call, int64_t begin, int64_t end) const {
    const Shape& crops = samples.crops();
    const auto blend_row = crops[3] == 3   ? &Cropper::BlendRow<3>
                           : crops[3] == 1 ? &Cropper::BlendRow<1>
                                           : &Cropper::BlendRow<0>;
    Column* const columns = scratch.In(call.scratch);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t box = row / crops[1];
      INFER_ASSIGN_OR_RETURN(const int64_t offset, samples.OffsetOf(call, box));
      if (row == begin || row % crops[1] == 0) {
        for (int64_t i = 0; i < crops[2]; ++i)
          std::construct_at(columns + i, samples.At(call, box, 1, i));
      }
      float* out = call.out() + row * crops[2] * crops[3];
      if (const auto y = samples.At(call, box, 0, row % crops[1])) {
        (this->*blend_row)(call.in(0) + offset, *y, columns, out);
      } else {
        std::fill_n(out, crops[2] * crops[3], outside);
      }
    }
    return absl::OkStatus();
  }

  simd::BlendRoutine blend;
  CropSamples samples;
  float outside;
  Region<Column> scratch;
};

}  // namespace

MadeKernel MakeNativeCropAndResize(const KernelRequest& request) {
  const auto* op = request.op.As<op::CropAndResize>();
  if (op == nullptr) return nullptr;
  const Shape& crops = request.out[0].shape;
  auto kernel = RangeKernel::Create(request, "crop", Backend::kNative);
  kernel->AddPhase(crops[0] * crops[1], CostOf(16, crops[2], crops[3] + 4),
                   Cropper{simd::BlendRoutineFor(request.cpu.isa), CropSamples(*op, request),
                           op->outside, kernel->AddScratch<Cropper::Column>(crops[2])});
  return kernel;
}

}  // namespace infer
