#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "base/errors.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/element_copy.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/resize_taps.h"
#include "ops/sampling/resize.h"

namespace infer::reference {
namespace {

using Tap = ResizeTaps::Tap;

void AddNearest(RangeKernel& kernel, const ResizeTaps::List& axes, float extrapolation,
                const KernelRequest& request) {
  static_assert(ResizeTaps::kOutside == kFill);
  const Fact& x = request.in[0];
  std::vector<std::optional<Region<Tap>>> tables(std::max(x.rank(), 1));
  for (const ResizeTaps& taps : axes) tables[taps.axis().axis] = taps.AddTable(kernel);
  const auto fill = std::make_shared<double>();
  StoreReal(x.type, fill.get(), 0, extrapolation);
  AddElementCopy(
      kernel, request, [=](const Call& /*call*/) -> const void* { return fill.get(); },
      [=](const Call& call, int axis, int64_t i) {
        const std::optional<Region<Tap>>& table = tables[axis];
        return table ? table->In(call.workspace)[i].index : i;
      });
}

// Resizes one axis of [outer, axis, inner]. Between passes the values are doubles in the workspace.
struct Pass {
  Region<Tap> table;
  int64_t taps;
  int64_t in;
  int64_t out;
  int64_t inner;
  double extrapolation;
  ElementType type;
  std::optional<Region<double>> from;
  std::optional<Region<double>> to;

  void Blend(const Call& call, int64_t row, int64_t first, int64_t count, double* sums) const {
    const std::span<const Tap> row_taps(table.In(call.workspace) + row % out * taps, taps);
    std::fill_n(sums, count, row_taps[0].index == ResizeTaps::kOutside ? extrapolation : 0);
    for (const Tap& tap : row_taps) {
      if (tap.weight == 0) continue;
      double values[kBlock];
      Widen(from ? ElementType::kF64 : type, from ? from->In(call.workspace) : call.inputs[0],
            (row / out * in + tap.index) * inner + first, count, values);
      for (int64_t i = 0; i < count; ++i) sums[i] += tap.weight * values[i];
    }
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    for (int64_t row = begin; row < end; ++row) {
      ForEachBlock(0, inner, [&](int64_t first, int64_t count) {
        if (to) return Blend(call, row, first, count, to->In(call.workspace) + row * inner + first);
        double sums[kBlock];
        Blend(call, row, first, count, sums);
        for (int64_t i = 0; !IsFloat(type) && i < count; ++i) {
          sums[i] =
              std::clamp(std::nearbyint(sums[i]), Lowest<double>(type), Highest<double>(type));
        }
        Narrow(type, call.outputs[0], row * inner + first, count, sums);
      });
    }
  }
};

MadeKernel Make(const op::Resize& op, const KernelRequest& request) {
  INFER_ASSIGN_OR_RETURN(const ResizeTaps::List axes, ResizeTaps::Of(op, request.in));
  auto kernel = RangeKernel::Create(request, "resize");
  if (op.interpolation == op::Interpolation::kNearest || axes.empty()) {
    AddNearest(*kernel, axes, op.extrapolation_value, request);
    return kernel;
  }
  Shape shape = request.in[0].shape;
  std::optional<Region<double>> from;
  for (const ResizeTaps& taps : axes) {
    const op::ResizeAxis& axis = taps.axis();
    shape[axis.axis] = axis.out;
    const int64_t inner = Count(shape, axis.axis + 1, shape.rank());
    Pass pass = {taps.AddTable(*kernel), taps.count(),       axis.in, axis.out, inner,
                 op.extrapolation_value, request.in[0].type, from};
    if (&taps != &axes.back()) from = pass.to = kernel->AddWorkspace<double>(Count(shape));
    kernel->AddPhase(Count(shape) / inner, CostOf(kWideCost, inner + 4, taps.count()), pass);
  }
  return kernel;
}

}  // namespace

MadeKernel MakeResize(const KernelRequest& request) {
  const auto* op = request.op.As<op::Resize>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
