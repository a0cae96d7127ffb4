// Kernels that go along each line of an axis: ArgReduce, CumSum, a Softmax across rows, and the
// reductions that have no f32 routine.
#include <algorithm>
#include <limits>
#include <string_view>

#include "base/elements.h"
#include "kernels/native/factories.h"
#include "kernels/native/reduction/fold_simd.h"
#include "kernels/native/reduction/normalize_simd.h"
#include "kernels/native/reduction/reduced_axis.h"
#include "kernels/range_kernel.h"
#include "ops/checks.h"
#include "ops/reduction/normalization.h"

namespace infer {
namespace {

// Calls `routine(lines)` for all lines. The result has either an element for each, or x's shape.
template <typename Routine>
MadeKernel LineKernel(const KernelRequest& request, std::string_view name, const ReducedAxis& axis,
                      bool keeps_shape, double cost, Routine routine) {
  const auto in_size = static_cast<int64_t>(SizeOf(request.in[0].type));
  const auto out_size = static_cast<int64_t>(SizeOf(request.out[0].type));
  const bool rows = axis.inner == 1;
  const int64_t width = rows ? axis.outer : axis.inner;
  const int64_t together =
      rows ? std::clamp<int64_t>(4096 / axis.length, 1, simd::AxisLines::kMost)
           : std::clamp<int64_t>(RoundUp(16384 / axis.length, 16), 64, simd::AxisLines::kMost);
  const int64_t blocks = CeilDiv(width, together);
  auto kernel = RangeKernel::Create(request, name, Backend::kNative);
  kernel->mutable_traits().flops = CostOf(request.in[0].count());
  kernel->mutable_traits().in_place = keeps_shape ? 1 : 0;
  kernel->AddPhase(
      (rows ? 1 : axis.outer) * blocks, CostOf(cost, std::min(together, width), axis.length),
      [=](const Call& call, int64_t begin, int64_t end) {
        for (; begin < end; ++begin) {
          const int64_t first = begin % blocks * together;
          const int64_t line = begin / blocks * width + first;
          const int64_t start = rows ? line * axis.length : (line - first) * axis.length + first;
          routine(simd::AxisLines{call.in<std::byte>(0) + start * in_size,
                                  call.out<std::byte>() + (keeps_shape ? start : line) * out_size,
                                  std::min(together, width - first), axis.length, axis.inner});
        }
      });
  return kernel;
}

}  // namespace

MadeKernel MakeNativeFold(const KernelRequest& request) {
  const simd::FoldRoutines& routines = simd::FoldRoutinesFor(request.cpu.isa);
  const Fact& x = request.in[0];
  const auto along = [&](int64_t axis) {
    return *ReducedAxis::Of(x.shape, {op::WrapAxis(axis, x.rank())});
  };
  if (const auto* op = request.op.As<op::Reduce>()) {
    const std::optional<ReducedAxis> axis = ReducedAxis::Of(x.shape, op->Resolve(request.in));
    const auto routine = routines.reduce(op->kind, x.type);
    return axis && routine != nullptr ? LineKernel(request, "reduce", *axis, false, 8, routine)
                                      : nullptr;
  }
  if (const auto* op = request.op.As<op::ArgReduce>()) {
    const auto routine = routines.position(x.type);
    if (routine == nullptr || x.dim(op->axis) > std::numeric_limits<int32_t>::max()) return nullptr;
    return LineKernel(request, "arg reduce", along(op->axis), false, 8,
                      [routine, op = *op](const simd::AxisLines& lines) { routine(op, lines); });
  }
  if (const auto* op = request.op.As<op::CumSum>()) {
    const auto routine = routines.accumulate(x.type);
    if (routine == nullptr) return nullptr;
    return LineKernel(request, "cumsum", along(IntegerAt(request.in[1].value, 0)), true, 16,
                      [routine, op = *op](const simd::AxisLines& lines) { routine(op, lines); });
  }
  const auto* op = request.op.As<op::Softmax>();
  // The f32 sums of a longer line would lose digits.
  if (op == nullptr || x.type != ElementType::kF32 || along(op->axis).inner == 1 ||
      x.dim(op->axis) > 1 << 15)
    return nullptr;
  return LineKernel(request, "softmax", along(op->axis), true, 24,
                    [routine = simd::NormalizeRoutinesFor(request.cpu.isa).softmax_columns,
                     log = op->log](const simd::AxisLines& lines) {
                      routine(static_cast<const float*>(lines.in), lines.length, lines.count,
                              lines.step, log, static_cast<float*>(lines.out));
                    });
}

}  // namespace infer
