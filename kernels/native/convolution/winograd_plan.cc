#include "kernels/native/convolution/winograd_plan.h"

#include <cmath>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/convolution/winograd_simd.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

using Axes = absl::InlinedVector<WinogradAxis, simd::kMostPoints / 2>;

Axes AxesFor(const op::WindowAxis& axis) {
  Axes axes;
  const int64_t taps = CeilDiv(axis.size, axis.stride);
  for (int points = 4; axis.dilation == 1 && taps > 1 && points <= simd::kMostPoints; points += 2) {
    if (taps < points)
      axes.push_back({points, static_cast<int>(points - taps + 1), static_cast<int>(axis.stride)});
  }
  return axes;
}

// The rounding error of a result, over that of the direct sum. The constants are the root mean
// square of what the three transforms multiply an error by, for 4, 6, 8 and 10 points.
double ErrorGrowth(const WinogradAxis& axis) {
  constexpr double kGains[] = {1.3, 2.2, 4.5, 10};
  return axis.transformed() ? kGains[axis.points / 2 - 2] / std::sqrt(axis.taps()) : 1;
}

// Inputs that share a sign, as they do after a ReLU, make two transforms worse than their product
// says. These limits keep a deep network within about twice the error of direct sums.
bool IsAccurate(const WinogradPlan& plan) {
  const double most = plan.height.transformed() && plan.width.transformed() ? 2.1 : 3.9;
  return ErrorGrowth(plan.height) * ErrorGrowth(plan.width) <= most;
}

// Weights arrive while the multiplications go on, so the longer of the two sets the pace.
double ProductCycles(const Linear& shape, int64_t rows, int64_t depth, const Cpu& cpu) {
  const auto weights = static_cast<double>(depth * RoundUp(shape.out_channels(), simd::kGroup));
  const double computing = static_cast<double>(rows) * weights * cpu.cycles_per_multiply();
  const double fetching = weights * sizeof(float) / cpu.memory_bytes_per_cycle;
  return std::cbrt(computing * computing * computing + fetching * fetching * fetching) +
         fetching / 8;
}

double PlanCycles(const Linear& shape, const WinogradPlan& plan, const Cpu& cpu) {
  const int64_t lanes = cpu.lanes();
  const bool two_passes = plan.height.transformed() && plan.width.transformed();
  const int64_t inputs = shape.in_channels() * plan.height.phases * shape.width.stride;
  const double vectors = static_cast<double>(plan.Tiles(shape) * plan.points()) *
                         static_cast<double>(inputs + RoundUp(shape.out_channels(), lanes)) /
                         static_cast<double>(lanes);
  // Each vector of each point goes to the second-level cache and back.
  const double cycles_per_vector = (two_passes ? 3.0 : 1.5) + static_cast<double>(lanes) / 4;
  return ProductCycles(shape, plan.Tiles(shape), plan.points() * plan.Depth(shape), cpu) +
         vectors * cycles_per_vector;
}

// What tap `tap` of a filter adds to its value at `point`.
double FilterCoefficient(const WinogradAxis& axis, int point, int64_t tap) {
  if (!axis.transformed()) return 1;
  if (point == axis.points - 1) return tap == axis.taps() - 1 ? 1 : 0;
  if (point == 0) return tap == 0 ? 1 / simd::WinogradProduct(axis.points, -1)[0] : 0;
  const int pair = (point - 1) / 2;
  const double q = simd::WinogradPairs(axis.points)[pair];
  double others = 0;
  for (int i = 4; i >= 0; --i)
    others = others * q * q + simd::WinogradProduct(axis.points, pair)[i];
  return std::pow(point % 2 == 1 ? q : -q, tap) / (2 * q * q * others);
}

// Each line of the result is a weighted sum of the lines of a panel, one for each tap, so the
// transform is itself a matrix product.
absl::StatusOr<PanelMatrix> TransformWeights(const KernelRequest& request, const Linear& shape,
                                             const WinogradPlan& plan) {
  const int64_t width_taps = plan.width.transformed() ? shape.width.size : 1;
  std::vector<float> coefficients;
  for (int point = 0; point < plan.points(); ++point) {
    for (int phase = 0; phase < plan.height.phases; ++phase) {
      for (int64_t tap = 0; tap < shape.height.size * width_taps; ++tap) {
        const int64_t y = tap / width_taps;
        const double coefficient =
            FilterCoefficient(plan.height, point / plan.width.points, y / plan.height.phases) *
            FilterCoefficient(plan.width, point % plan.width.points, tap % width_taps);
        coefficients.push_back(y % plan.height.phases == phase ? static_cast<float>(coefficient)
                                                               : 0);
      }
    }
  }
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const PanelMatrix> panels,
                         PanelsOf(request, shape.weights));
  INFER_ASSIGN_OR_RETURN(PanelMatrix form, PanelMatrix::Allocate({.columns = shape.out_channels(),
                                                                  .taps = plan.points(),
                                                                  .channels = plan.Depth(shape)}));
  const int64_t taps = shape.height.size * width_taps;
  const int64_t line = shape.weights.rows() * simd::kGroup / taps;
  for (int64_t i = 0; i < form.panels(); ++i) {
    MacroKernel(request.cpu.isa)
        .Run({.rows = std::ssize(coefficients) / taps,
              .columns = line,
              .depth = taps,
              .a = coefficients.data(),
              .a_stride = taps,
              .b = RightSide::OfFloats(panels->f32_panel(0, i), line, simd::kGroup),
              .c = form.f32_panel(0, i),
              .c_stride = line});
  }
  return form;
}

}  // namespace

std::string WinogradPlan::Name() const {
  return width.transformed() ? Cat("winograd ", height.outputs, "x", width.outputs)
                             : Cat("winograd ", height.outputs);
}

WinogradPlans WinogradPlansFor(const Linear& shape) {
  WinogradPlans plans;
  if (shape.weights.groups > 1 || !shape.is_planar() || shape.depth.in > 1 ||
      shape.width.dilation > 1)
    return plans;
  for (const WinogradAxis& height : AxesFor(shape.height)) plans.push_back({height, {}});
  const bool strided = shape.height.stride > 1 || shape.width.stride > 1;
  for (const WinogradAxis& width : strided ? Axes() : AxesFor(shape.width)) {
    for (const WinogradAxis& height : shape.height.size == 1 ? Axes(1) : AxesFor(shape.height)) {
      plans.push_back({height, width});
    }
  }
  plans.erase(std::ranges::remove_if(plans, std::not_fn(IsAccurate)).begin(), plans.end());
  return plans;
}

std::optional<WinogradPlan> ChooseWinogradPlan(const Linear& shape, const Cpu& cpu) {
  // Below this, the steps between the products cost more than the model allows for.
  constexpr double kFewestMultiplies = 2e6;
  std::optional<WinogradPlan> best;
  if (shape.multiplies() < kFewestMultiplies) return best;
  double least = 0.92;
  for (const WinogradPlan& plan : WinogradPlansFor(shape)) {
    if (const double cost = CostOverDirect(shape, plan, cpu); cost < least) {
      best = plan;
      least = cost;
    }
  }
  return best;
}

double CostOverDirect(const Linear& shape, const WinogradPlan& plan, const Cpu& cpu) {
  return PlanCycles(shape, plan, cpu) /
         ProductCycles(shape, shape.pixels(), shape.weights.rows(), cpu);
}

absl::StatusOr<std::shared_ptr<const PanelMatrix>> WinogradWeights(const KernelRequest& request,
                                                                   const Linear& shape,
                                                                   const WinogradPlan& plan) {
  const FormKey key = {"winograd",
                       {plan.height.points, plan.height.outputs, plan.height.phases,
                        plan.width.points, plan.width.outputs, static_cast<int>(request.cpu.isa)}};
  return FormOf<PanelMatrix>(request, 1, key,
                             [&] { return TransformWeights(request, shape, plan); });
}

MadeKernel MakeBestWinograd(const KernelRequest& request, const Linear& shape) {
  if (!request.reorder_arithmetic || !request.in[1].is_constant()) return nullptr;
  const std::optional<WinogradPlan> plan = ChooseWinogradPlan(shape, request.cpu);
  if (!plan) return nullptr;
  return MakeWinograd(request, shape, *plan);
}

}  // namespace infer
