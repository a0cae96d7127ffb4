#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/grid_taps.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/resize_taps.h"
#include "kernels/roi_samples.h"
#include "ops/sampling/sampling.h"

namespace infer::reference {
namespace {

constexpr double kNoSample = std::numeric_limits<double>::quiet_NaN();

// A block of channels that weighted pixels are folded into.
struct Blend {
  ElementType type;
  const void* data;
  int64_t channels;
  int64_t first;
  int64_t count;
  double values[kBlock];

  void Fold(op::BinaryKind kind, int64_t pixel, double weight) {
    double terms[kBlock];
    Widen(type, data, pixel * channels + first, count, terms);
    for (int64_t i = 0; i < count; ++i) terms[i] *= weight;
    Combine(kind, values, terms, count);
  }
  void Fill(double value) { std::fill_n(values, count, value); }
};

// Makes every channel of one output pixel with `body(blend)`.
template <typename Body>
void BlendPixel(const Fact& x, const Call& call, int64_t pixel, Body body) {
  const int64_t channels = x.dim(-1);
  ForEachBlock(0, channels, [&](int64_t first, int64_t count) {
    Blend blend = {x.type, call.inputs[0], channels, first, count, {}};
    body(blend);
    Narrow(x.type, call.outputs[0], pixel * channels + first, count, blend.values);
  });
}

// As in ONNX, the maximum is over each sample's four weighted corners, not over their sum.
void AlignBin(const op::RoiAlign& op, const Shape& shape, const RoiBoxes::Box& box, int64_t bin,
              Blend& blend) {
  if (!box.rows.finite() || !box.columns.finite()) return blend.Fill(kNoSample);
  const double samples = box.rows.count() * box.columns.count();
  const op::BinaryKind kind = op.max ? op::BinaryKind::kMax : op::BinaryKind::kAdd;
  const double share = op.max ? 1 : 1 / samples;
  if (op.max) blend.Fill(-std::numeric_limits<double>::infinity());
  double taken = 0;
  box.rows.ForEach(bin / op.out_width, [&](int64_t top, int64_t bottom, double down) {
    box.columns.ForEach(bin % op.out_width, [&](int64_t left, int64_t right, double across) {
      for (const auto& [y, weight] : {std::pair(top, 1 - down), std::pair(bottom, down)}) {
        const int64_t row = (box.image * shape[1] + y) * shape[2];
        blend.Fold(kind, row + left, share * weight * (1 - across));
        blend.Fold(kind, row + right, share * weight * across);
      }
      ++taken;
    });
  });
  // A sample off the image is 0.
  if (op.max && taken < std::max(samples, 1.0)) {
    for (int64_t i = 0; i < blend.count; ++i) blend.values[i] = std::max(blend.values[i], 0.0);
  }
}

void SamplePoint(const std::array<GridTaps, 3>& axes, int64_t image, Blend& blend) {
  for (const ResizeTaps::Tap& z : axes[2].all()) {
    for (const ResizeTaps::Tap& y : axes[1].all()) {
      const int64_t row =
          ((image * axes[2].size + z.index) * axes[1].size + y.index) * axes[0].size;
      for (const ResizeTaps::Tap& x : axes[0].all()) {
        blend.Fold(op::BinaryKind::kAdd, row + x.index, z.weight * y.weight * x.weight);
      }
    }
  }
}

MadeKernel Make(const op::RoiAlign& op, const KernelRequest& request) {
  const Fact x = request.in[0].Like();
  const RoiBoxes boxes(op, request.in);
  const int64_t bins = op.out_height * op.out_width;
  auto kernel = RangeKernel::Create(request, "roi_align");
  kernel->AddPhase(request.out[0].dim(0), CostOf(16, kWideCost, bins, x.dim(-1)),
                   [=](const Call& call, int64_t begin, int64_t end) -> absl::Status {
                     for (int64_t index = begin; index < end; ++index) {
                       INFER_ASSIGN_OR_RETURN(const RoiBoxes::Box box,
                                              boxes.At(call.inputs[1], call.inputs[2], index));
                       for (int64_t bin = 0; bin < bins; ++bin) {
                         BlendPixel(x, call, index * bins + bin,
                                    [&](Blend& blend) { AlignBin(op, x.shape, box, bin, blend); });
                       }
                     }
                     return absl::OkStatus();
                   });
  return kernel;
}

MadeKernel Make(const op::GridSample& op, const KernelRequest& request) {
  const Fact x = request.in[0].Like();
  const ElementType grid_type = request.in[1].type;
  const int depth = x.rank() - 2;
  const int64_t points = request.out[0].count() / x.dim(-1);
  const int64_t points_each = points / x.dim(0);
  auto kernel = RangeKernel::Create(request, "grid_sample");
  kernel->AddPhase(
      points, CostOf(4, kWideCost, x.dim(-1) + 8),
      [=](const Call& call, int64_t begin, int64_t end) {
        for (int64_t point = begin; point < end; ++point) {
          std::array<GridTaps, 3> axes;  // The innermost first.
          for (int i = 0; i < depth; ++i) {
            axes[i] = GridTaps::Of(op, LoadReal(grid_type, call.inputs[1], point * depth + i),
                                   x.shape[depth - i]);
          }
          BlendPixel(x, call, point,
                     [&](Blend& blend) { SamplePoint(axes, point / points_each, blend); });
        }
      });
  return kernel;
}

}  // namespace

MadeKernel MakeSampling(const KernelRequest& request) {
  return ForOneOf<op::RoiAlign, op::GridSample>(request.op,
                                                [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
