#include "ops/sampling/resize.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/native/factories.h"
#include "kernels/native/movement/remap.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/range_kernel.h"
#include "kernels/resize_taps.h"

namespace infer {
namespace {

// Resizes one axis of [outer, axis, inner], from the input or the pass before.
struct ResizePass {
  using Tap = ResizeTaps::Tap;

  simd::BlendRoutine blend;
  Region<Tap> table;
  int64_t taps;
  int64_t in;
  int64_t out;
  int64_t inner;
  float extrapolation;
  std::optional<Region<float>> from;
  std::optional<Region<float>> to;

  // With rows of one value there is nothing to put side by side in a vector.
  template <int kTaps>
  void BlendValues(const float* line, const Tap* tap, int64_t count, float* result) const {
    const int64_t each = kTaps > 0 ? kTaps : taps;
    for (int64_t i = 0; i < count; ++i, tap += each) {
      double sum = tap->index == ResizeTaps::kOutside ? extrapolation : 0;
#pragma GCC unroll 2
      for (int64_t j = 0; j < each; ++j) {
        if (tap[j].weight != 0) sum += tap[j].weight * line[tap[j].index];
      }
      result[i] = static_cast<float>(sum);
    }
  }

  void BlendRows(const float* line, const Tap* tap, int64_t count, float* result) const {
    for (; count > 0; --count, tap += taps, result += inner) {
      if (tap->index == ResizeTaps::kOutside) {
        std::fill_n(result, inner, extrapolation);
      } else {
        blend(line, {tap, tap + taps}, inner, /*accumulates=*/false, result);
      }
    }
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    const float* source = from ? from->In(call.workspace) : call.in(0);
    float* result = to ? to->In(call.workspace) : call.out();
    const auto run = inner > 1   ? &ResizePass::BlendRows
                     : taps == 2 ? &ResizePass::BlendValues<2>
                                 : &ResizePass::BlendValues<0>;
    while (begin < end) {
      const int64_t first = begin % out;
      const int64_t count = std::min(out - first, end - begin);
      (this->*run)(source + begin / out * in * inner, table.In(call.workspace) + first * taps,
                   count, result + begin * inner);
      begin += count;
    }
  }
};

void AddNearest(RangeKernel& kernel, const ResizeTaps::List& axes, float extrapolation,
                const KernelRequest& request) {
  static_assert(ResizeTaps::kOutside == kFill);
  const Fact& x = request.in[0];
  absl::InlinedVector<std::optional<Region<ResizeTaps::Tap>>, kInlineRank> tables(
      std::max(x.rank(), 1));
  int last = 0;
  for (const ResizeTaps& taps : axes) {
    tables[taps.axis().axis] = taps.AddTable(kernel);
    last = std::max(last, taps.axis().axis);
  }
  alignas(double) std::array<std::byte, sizeof(double)> fill = {};
  StoreReal(x.type, fill.data(), 0, extrapolation);
  const Remap remap(x, request.out[0].shape, last);
  const auto innermost = tables[last];
  kernel.AddPhase(remap.units(), CostOf(remap.unit_bytes()) + 4,
                  [=](const Call& call, int64_t begin, int64_t end) {
                    const ResizeTaps::Tap* columns =
                        innermost ? innermost->In(call.workspace) : nullptr;
                    remap.Run(call.in<std::byte>(0), fill.data(), call.out<std::byte>(), begin, end,
                              [&, columns, last](int axis, int64_t i) {
                                if (axis == last && columns != nullptr) return columns[i].index;
                                const auto& table = tables[axis];
                                return table ? table->In(call.workspace)[i].index : i;
                              });
                  });
}

}  // namespace

MadeKernel MakeNativeResize(const KernelRequest& request) {
  if (request.op.As<op::Resize>() == nullptr) return nullptr;
  const op::Resize& op = *request.op.As<op::Resize>();
  INFER_ASSIGN_OR_RETURN(const ResizeTaps::List axes, ResizeTaps::Of(op, request.in));
  auto kernel = RangeKernel::Create(request, "resize", Backend::kNative);
  if (op.interpolation == op::Interpolation::kNearest || axes.empty()) {
    AddNearest(*kernel, axes, op.extrapolation_value, request);
    return kernel;
  }
  if (request.in[0].type != ElementType::kF32) return nullptr;
  Shape shape = request.in[0].shape;
  ResizePass pass = {.blend = simd::BlendRoutineFor(request.cpu.isa),
                     .extrapolation = op.extrapolation_value};
  for (const ResizeTaps& taps : axes) {
    const int axis = taps.axis().axis;
    pass.table = taps.AddTable(*kernel);
    pass.taps = taps.count();
    pass.in = shape[axis];
    pass.out = shape[axis] = taps.axis().out;
    pass.inner = Count(shape, axis + 1, shape.rank());
    pass.from = std::exchange(pass.to, std::nullopt);
    if (&taps != &axes.back()) pass.to = kernel->AddWorkspace<float>(Count(shape));
    kernel->AddPhase(Count(shape, 0, axis + 1), CostOf(2, pass.inner + 2, pass.taps), pass);
  }
  return kernel;
}

}  // namespace infer
