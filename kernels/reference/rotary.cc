#include "ops/elementwise/rotary.h"

#include "base/elements.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/strided_view.h"

namespace infer::reference {

MadeKernel MakeRotary(const KernelRequest& request) {
  const auto* op = request.op.As<op::Rotary>();
  if (op == nullptr) return nullptr;
  const Fact& x = request.in[0];
  const int64_t size = x.dim(-1);
  const int64_t pairs = request.in[1].dim(-1) / (op->by_entry ? 2 : 1);
  Shape lines = x.shape;
  lines.back() = 1;
  const StridedView tables(lines, BroadcastStrides(request.in[1].shape, x.shape));
  auto kernel = RangeKernel::Create(request, "rotary");
  kernel->AddPhase(x.count(), 4 * kWideCost,
                   [=, type = x.type, interleaved = op->interleaved, by_entry = op->by_entry](
                       const Call& call, int64_t begin, int64_t end) {
                     const auto read = [&](int operand, int64_t at) {
                       return LoadReal(type, call.inputs[operand], at);
                     };
                     for (int64_t at = begin; at < end; ++at) {
                       double value = read(0, at);
                       if (const int64_t entry = at % size; entry < 2 * pairs) {
                         const int64_t angle =
                             tables.OffsetOf(at / size) + (by_entry      ? entry
                                                           : interleaved ? entry / 2
                                                                         : entry % pairs);
                         const int64_t apart = interleaved ? 1 : pairs;
                         const double partner =
                             entry / apart % 2 == 0 ? -read(0, at + apart) : read(0, at - apart);
                         value = value * read(1, angle) + partner * read(2, angle);
                       }
                       StoreReal(type, call.outputs[0], at, value);
                     }
                   });
  return kernel;
}

}  // namespace infer::reference
