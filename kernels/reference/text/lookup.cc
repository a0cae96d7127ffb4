#include "ops/text/lookup.h"

#include <algorithm>

#include "kernels/interruption.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {
namespace {

MadeKernel Make(const op::Lookup& op, const KernelRequest& request) {
  auto kernel = RangeKernel::Create(request, "lookup");
  kernel->AddPhase(request.in[0].count(), 400, [op](const Call& call, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      call.out<int64_t>()[i] = op.index->PositionOf(call.inputs[0], i);
  });
  return kernel;
}

MadeKernel Make(const op::FirstEqual& /*op*/, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const int64_t size = op::KeySlots::CountFor(x.count());
  auto kernel = RangeKernel::Create(request, "first_equal");
  const Region<int64_t> scratch = kernel->AddScratch<int64_t>(size);
  kernel->AddPhase(x.count(), kInOrder,
                   [=, type = x.type](const Call& call, int64_t begin, int64_t end) {
                     const std::span slots(scratch.In(call.scratch), size);
                     std::ranges::fill(slots, op::KeySlots::kFree);
                     const op::KeySlots table(type, call.inputs[0], slots);
                     for (int64_t i = begin; i < end; ++i) {
                       Interruption::Report(50);
                       int64_t& first = table.Find(call.inputs[0], i);
                       if (first == op::KeySlots::kFree) first = i;
                       call.out<int64_t>()[i] = first;
                     }
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeLookup(const KernelRequest& request) {
  return ForOneOf<op::Lookup, op::FirstEqual>(request.op,
                                              [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
