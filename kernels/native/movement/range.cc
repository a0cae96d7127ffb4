// Evenly spaced numbers.
#include "base/elements.h"
#include "kernels/native/factories.h"
#include "kernels/range_kernel.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

// It counts in `Wide`, where integers wrap.
template <typename T, typename Wide>
MadeKernel CountingKernel(const KernelRequest& request) {
  const auto start = static_cast<Wide>(request.in[0].value.values<T>()[0]);
  const auto delta = static_cast<Wide>(request.in[2].value.values<T>()[0]);
  auto kernel = RangeKernel::Create(request, "range", Backend::kNative);
  kernel->AddPhase(request.out[0].count(), 8, [=](const Call& call, int64_t begin, int64_t end) {
    T* out = call.out<T>();
    for (int64_t i = begin; i < end; ++i)
      out[i] = static_cast<T>(start + static_cast<Wide>(i) * delta);
  });
  return kernel;
}

}  // namespace

MadeKernel MakeNativeRange(const KernelRequest& request) {
  if (request.op.As<op::Range>() == nullptr) return nullptr;
  const ElementType type = request.out[0].type;
  if (type == ElementType::kI64) return CountingKernel<int64_t, uint64_t>(request);
  if (type == ElementType::kI32) return CountingKernel<int32_t, uint64_t>(request);
  return type == ElementType::kF32 ? CountingKernel<float, double>(request) : nullptr;
}

}  // namespace infer
