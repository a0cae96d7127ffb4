#include "ops/elementwise/rotary.h"

#include "kernels/native/elementwise/rotary_simd.h"
#include "kernels/native/factories.h"
#include "kernels/range_kernel.h"
#include "kernels/strided_view.h"

namespace infer {

MadeKernel MakeNativeRotary(const KernelRequest& request) {
  const auto* op = request.op.As<op::Rotary>();
  if (op == nullptr || (op->interleaved && op->by_entry)) return nullptr;
  const Fact& x = request.in[0];
  Shape grid = x.shape;
  grid.back() = 1;
  const StridedView tables(grid, BroadcastStrides(request.in[1].shape, x.shape));
  const int64_t pairs = request.in[1].dim(-1) / (op->by_entry ? 2 : 1);
  const simd::RotaryLines sizes = {x.dim(-1), pairs, tables.step(), op->by_entry ? pairs : 0};
  const simd::RotaryRoutine routine = simd::RotaryRoutineFor(request.cpu.isa, op->interleaved);
  auto kernel = RangeKernel::Create(request, "rotary", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(3, x.count());
  kernel->mutable_traits().in_place = 1;
  kernel->AddPhase(
      tables.size(), CostOf(sizeof(float), sizes.size),
      [=](const Call& call, int64_t begin, int64_t end) {
        tables.ForEachRun(begin, end - begin, [&](int64_t done, int64_t angles, int64_t count) {
          const int64_t at = (begin + done) * sizes.size;
          routine({sizes.size, sizes.pairs, sizes.table_step, sizes.second_angles, count,
                   call.in(0) + at, call.in(1) + angles, call.in(2) + angles, call.out() + at});
        });
      });
  return kernel;
}

}  // namespace infer
