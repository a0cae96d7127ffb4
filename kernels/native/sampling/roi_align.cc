#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "kernels/native/factories.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"
#include "kernels/roi_samples.h"

namespace infer {
namespace {

// A bin's mean is a weighted sum of pixels, and each weight is a row's times a column's. Samples
// that share a pixel are merged first, so that it is read once.
struct RoiAligner {
  using Tap = ResizeTaps::Tap;

  simd::BlendRoutine blend;
  RoiBoxes boxes;
  Shape shape;
  int64_t out_height;
  int64_t out_width;
  Region<Tap> row_taps;
  Region<Tap> column_taps;

  static std::span<const Tap> Merge(const RoiSamples& samples, int64_t bin, Tap* taps) {
    Tap* end = taps;
    const auto add = [&](int64_t index, double weight) {
      Tap* same = std::find_if(end - std::min<int64_t>(end - taps, 3), end,
                               [&](const Tap& tap) { return tap.index == index; });
      if (same == end) *end++ = {index, 0};
      same->weight += weight;
    };
    const double share = 1 / samples.count();
    samples.ForEach(bin, [&](int64_t low, int64_t high, double fraction) {
      add(low, share * (1 - fraction));
      add(high, share * fraction);
    });
    return {taps, end};
  }

  void BlendBin(const float* image, std::span<const Tap> rows, std::span<const Tap> columns,
                float* out) const {
    constexpr size_t kBatch = 64;
    Tap pixels[kBatch];
    size_t count = 0;
    bool started = false;
    for (const Tap& row : rows) {
      for (const Tap& column : columns) {
        if (count == kBatch)
          blend(image, {pixels, std::exchange(count, 0)}, shape[3], std::exchange(started, true),
                out);
        pixels[count++] = {row.index * shape[2] + column.index, row.weight * column.weight};
      }
    }
    blend(image, {pixels, count}, shape[3], started, out);
  }

  absl::Status operator()(const Call& call, int64_t begin, int64_t end) const {
    const int64_t channels = shape[3];
    for (int64_t index = begin; index < end; ++index) {
      INFER_ASSIGN_OR_RETURN(const RoiBoxes::Box box,
                             boxes.At(call.inputs[1], call.inputs[2], index));
      float* out = call.out() + index * out_height * out_width * channels;
      if (!box.rows.finite() || !box.columns.finite()) {
        std::fill_n(out, out_height * out_width * channels,
                    std::numeric_limits<float>::quiet_NaN());
        continue;
      }
      const float* image = call.in(0) + box.image * Count(shape, 1, 4);
      for (int64_t y = 0; y < out_height; ++y) {
        const std::span<const Tap> rows = Merge(box.rows, y, row_taps.In(call.scratch));
        for (int64_t x = 0; x < out_width; ++x, out += channels) {
          BlendBin(image, rows, Merge(box.columns, x, column_taps.In(call.scratch)), out);
        }
      }
    }
    return absl::OkStatus();
  }
};

}  // namespace

MadeKernel MakeNativeRoiAlign(const KernelRequest& request) {
  if (request.op.As<op::RoiAlign>() == nullptr) return nullptr;
  const op::RoiAlign& op = *request.op.As<op::RoiAlign>();
  if (op.max) return nullptr;
  const Shape& shape = request.in[0].shape;
  const Shape& result = request.out[0].shape;
  auto kernel = RangeKernel::Create(request, "roi_align", Backend::kNative);
  const auto taps_along = [&](int axis) {
    return kernel->AddScratch<RoiAligner::Tap>(2 * RoiSamples::MostOnImage(op, shape[axis]));
  };
  kernel->AddPhase(result[0], CostOf(16, Count(result, 1, 4)),
                   RoiAligner{simd::BlendRoutineFor(request.cpu.isa), RoiBoxes(op, request.in),
                              shape, op.out_height, op.out_width, taps_along(1), taps_along(2)});
  return kernel;
}

}  // namespace infer
