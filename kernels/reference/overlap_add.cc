#include "ops/convolution/overlap_add.h"

#include <ranges>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"

namespace infer::reference {
namespace {

// The place at which that tap of the block falls on that pixel, or -1.
int64_t PlaceCovering(const op::OverlapAdd::Axes& axes, int64_t pixel, int64_t tap) {
  int64_t place = 0;
  int64_t step = 1;
  for (const op::WindowAxis& axis : std::views::reverse(axes)) {
    const int64_t start = pixel % axis.in + axis.pad_begin - tap % axis.size * axis.dilation;
    if (start < 0 || start % axis.stride != 0 || start / axis.stride >= axis.out) return -1;
    place += start / axis.stride * step;
    step *= axis.out;
    pixel /= axis.in;
    tap /= axis.size;
  }
  return place;
}

}  // namespace

MadeKernel MakeOverlapAdd(const KernelRequest& request) {
  const auto* op = request.op.As<op::OverlapAdd>();
  if (op == nullptr) return nullptr;
  INFER_ASSIGN_OR_RETURN(const op::OverlapAdd::Axes axes, op->Resolve(request.in));
  const ElementType type = request.in[0].type;
  const Shape& shape = request.out[0].shape;
  const int64_t pixels = Count(shape, 2, shape.rank());
  const int64_t taps = request.in[0].dim(1) / shape[1];
  const int64_t places = request.in[0].dim(2);
  auto kernel = RangeKernel::Create(request, "overlap add");
  WithWrappingType(type, [&]<typename W>(W) {
    kernel->AddPhase(Count(shape), CostOf(8, kWideCost, taps),
                     [=](const Call& call, int64_t begin, int64_t end) {
                       for (int64_t at = begin; at < end; ++at) {
                         W sum = 0;
                         for (int64_t tap = 0; tap < taps; ++tap) {
                           Interruption::Report(64);
                           const int64_t place = PlaceCovering(axes, at % pixels, tap);
                           W value = 0;
                           if (place >= 0)
                             Widen(type, call.inputs[0],
                                   (at / pixels * taps + tap) * places + place, 1, &value);
                           sum += value;
                         }
                         Narrow(type, call.outputs[0], at, 1, &sum);
                       }
                     });
  });
  return kernel;
}

}  // namespace infer::reference
