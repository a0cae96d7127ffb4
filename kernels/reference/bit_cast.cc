#include "ops/elementwise/bit_cast.h"

#include <algorithm>

#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {
namespace {

MadeKernel Make(const op::BitCast& op, const KernelRequest& request) {
  const uint8_t largest = op.to == ElementType::kBool ? 1 : 255;
  auto kernel = RangeKernel::Create(request, "bit_cast");
  kernel->mutable_traits().in_place = 1;
  kernel->AddPhase(static_cast<int64_t>(request.in[0].bytes()), 1,
                   [=](const Call& call, int64_t begin, int64_t end) {
                     std::transform(call.in<uint8_t>(0) + begin, call.in<uint8_t>(0) + end,
                                    call.out<uint8_t>() + begin,
                                    [=](uint8_t byte) { return std::min(byte, largest); });
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeBitCast(const KernelRequest& request) {
  const auto* op = request.op.As<op::BitCast>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
