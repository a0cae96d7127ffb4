#include <algorithm>
#include <cstring>
#include <memory_resource>
#include <utility>
#include <vector>

#include "base/permutation.h"
#include "kernels/interruption.h"
#include "kernels/moved_view.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/element_copy.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"

namespace infer::reference {
namespace {

MadeKernel ViewCopyKernel(const KernelRequest& request, std::string_view name,
                          const StridedView& view) {
  const Fact& x = request.in[0];
  const int64_t size = ElementBytes(x);
  auto kernel = RangeKernel::Create(request, name);
  kernel->AddPhase(
      view.size(), CostOf(size),
      [size, source = Operand{x.type, view}](const Call& call, int64_t begin, int64_t end) {
        source.Copy(call.inputs[0], begin, end - begin, call.out<std::byte>() + begin * size);
      });
  return kernel;
}

MadeKernel Make(const op::Concat& op, const KernelRequest& request) {
  const Fact& result = request.out[0];
  const int64_t rows = Count(result.shape, 0, op::WrapAxis(op.axis, result.rank()));
  const int64_t pitch = static_cast<int64_t>(result.bytes()) / rows;
  std::pmr::vector<int64_t> starts(1, request.memory());  // Of each part, in bytes within a row.
  for (int i = 0; i < request.in.size(); ++i)
    starts.push_back(starts.back() + static_cast<int64_t>(request.in[i].bytes()) / rows);
  auto kernel = RangeKernel::Create(request, "concat");
  kernel->AddPhase(
      rows * pitch, 1,
      [pitch, starts = std::move(starts)](const Call& call, int64_t at, int64_t end) {
        while (at < end) {
          const auto part =
              static_cast<int>(std::ranges::upper_bound(starts, at % pitch) - starts.begin()) - 1;
          const int64_t width = starts[part + 1] - starts[part];
          const int64_t skipped = at % pitch - starts[part];
          const int64_t bytes = std::min(width - skipped, end - at);
          Interruption::Report(100);
          CopyBytes(call.out<std::byte>() + at,
                    call.in<std::byte>(part) + at / pitch * width + skipped, bytes);
          at += bytes;
        }
      });
  return kernel;
}

MadeKernel Make(const op::Pad& op, const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "pad");
  const Shape& shape = request.in[0].shape;
  const op::Pad::Amounts pads = op::Pad::Resolve(request.in);
  AddElementCopy(
      *kernel, request, [](const Call& call) { return call.inputs[2]; },
      [=](const Call& /*call*/, int axis, int64_t index) {
        return PaddedAxis::Of(op.mode, shape[axis], pads[axis], pads[shape.rank() + axis])
            .SourceOf(index);
      });
  return kernel;
}

MadeKernel Make(const op::Range& /*op*/, const KernelRequest& request) {
  const ElementType type = request.out[0].type;
  auto kernel = RangeKernel::Create(request, "range");
  WithWrappingType(type, [&]<typename W>(W) {
    W start = 0;
    W delta = 0;
    Widen(type, request.in[0].value.data(), 0, 1, &start);
    Widen(type, request.in[2].value.data(), 0, 1, &delta);
    kernel->AddPhase(request.out[0].count(), kWideCost,
                     [=](const Call& call, int64_t begin, int64_t end) {
                       ForEachBlock(begin, end, [&](int64_t first, int64_t count) {
                         W values[kBlock];
                         for (int64_t i = 0; i < count; ++i)
                           values[i] = start + static_cast<W>(first + i) * delta;
                         Narrow(type, call.outputs[0], first, count, values);
                       });
                     });
  });
  return kernel;
}

}  // namespace

MadeKernel MakeMovement(const KernelRequest& request) {
  if (const std::optional<MovedView> moved = MovedView::Of(request))
    return ViewCopyKernel(request, moved->name, moved->view);
  return ForOneOf<op::Concat, op::Pad, op::Range>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
