#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/picks.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"
#include "ops/movement/indexing.h"

namespace infer::reference {
namespace {

// Calls `body(pick, offset)` for each of the slices [begin, end).
template <typename Body>
absl::Status ForEachPick(const Picks& picks, ElementType type, const Call& call, int64_t begin,
                         int64_t end, Body body) {
  for (int64_t pick = begin; pick < end; ++pick) {
    Interruption::Report(64);
    int64_t offset = picks.bases.OffsetOf(pick);
    for (int k = 0; k < picks.dims.rank(); ++k) {
      const int64_t dim = picks.dims[k];
      const int64_t index = LoadInteger(type, call.inputs[1], picks.indices.OffsetOf(pick) + k);
      if (index < (IsUnsigned(type) ? 0 : -dim) || index >= dim)
        return IndexOutOfRange(type, index, dim);
      offset += (index < 0 ? index + dim : index) * picks.strides[k];
    }
    body(pick, offset);
  }
  return absl::OkStatus();
}

MadeKernel GatherKernel(const Picks& picks, const KernelRequest& request) {
  const int64_t size = ElementBytes(request.in[0]);
  const int64_t bytes = picks.slice * size;
  auto kernel = RangeKernel::Create(request, "gather");
  kernel->AddPhase(picks.bases.size(), CostOf(bytes + 256),
                   [=, type = request.in[1].type](const Call& call, int64_t begin, int64_t end) {
                     return ForEachPick(picks, type, call, begin, end,
                                        [&](int64_t pick, int64_t offset) {
                                          CopyBytes(call.out<std::byte>() + pick * bytes,
                                                    call.in<std::byte>(0) + offset * size, bytes);
                                        });
                   });
  return kernel;
}

// Updates `count` elements of the result from `to` on with the updates from `from` on.
void Update(op::ScatterMode mode, ElementType type, const Call& call, int64_t to, int64_t from,
            int64_t count) {
  using enum op::BinaryKind;
  const auto size = static_cast<int64_t>(SizeOf(type));
  if (mode == op::ScatterMode::kAssign) {
    Interruption::Report(count);
    return CopyBytes(call.out<std::byte>() + to * size, call.in<std::byte>(2) + from * size,
                     count * size);
  }
  constexpr op::BinaryKind kKinds[] = {kAdd, kMul, kMin, kMax};
  const op::BinaryKind kind = kKinds[static_cast<int>(mode) - 1];
  WithWideType(type, [&]<typename W>(W) {
    ForEachBlock(0, count, [&](int64_t first, int64_t length) {
      W values[kBlock];
      W updates[kBlock];
      Widen(type, call.outputs[0], to + first, length, values);
      Widen(type, call.inputs[2], from + first, length, updates);
      Combine(kind, values, updates, length);
      Narrow(type, call.outputs[0], to + first, length, values);
    });
  });
}

MadeKernel ScatterKernel(const Picks& picks, op::ScatterMode mode, const KernelRequest& request) {
  const Fact& x = request.in[0];
  auto kernel = RangeKernel::Create(request, "scatter");
  kernel->mutable_traits().in_place = 1;
  kernel->AddCopyOfOperand(x.bytes());
  // Two indices may pick the same slice.
  kernel->AddPhase(picks.bases.size(), kInOrder,
                   [=, type = x.type, index_type = request.in[1].type](const Call& call,
                                                                       int64_t begin, int64_t end) {
                     return ForEachPick(
                         picks, index_type, call, begin, end, [&](int64_t pick, int64_t offset) {
                           Update(mode, type, call, offset, pick * picks.slice, picks.slice);
                         });
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeIndexing(const KernelRequest& request) {
  const std::optional<Picks> picks = Picks::Of(request.op, request.in);
  if (!picks) return nullptr;
  return picks->scatter ? ScatterKernel(*picks, *picks->scatter, request)
                        : GatherKernel(*picks, request);
}

}  // namespace infer::reference
