#include "kernels/native/reduction/lrn_simd.h"

#include <algorithm>

#include "kernels/native/factories.h"
#include "kernels/range_kernel.h"

namespace infer {

MadeKernel MakeNativeLrn(const KernelRequest& request) {
  if (request.op.As<op::Lrn>() == nullptr) return nullptr;
  const op::Lrn& op = *request.op.As<op::Lrn>();
  const simd::LrnRoutine routine = simd::LrnRoutineFor(request.cpu.isa, op.beta);
  if (routine == nullptr) return nullptr;
  const int64_t channels = request.in[0].dim(-1);
  op::Lrn clipped = op;
  clipped.before = std::min(op.before, channels - 1);
  clipped.after = std::min(op.after, channels - 1);
  const int64_t reach = clipped.before + clipped.after;
  auto kernel = RangeKernel::Create(request, "lrn", Backend::kNative);
  kernel->mutable_traits().in_place = 1;
  const Region<float> squares = kernel->AddScratch<float>(channels + reach);
  kernel->AddPhase(request.in[0].count() / channels, CostOf(channels, 12 + reach),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     routine(clipped, call.in(0) + begin * channels, end - begin, channels,
                             squares.In(call.scratch), call.out() + begin * channels);
                   });
  return kernel;
}

}  // namespace infer
