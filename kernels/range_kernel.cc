#include "kernels/range_kernel.h"

#include <algorithm>
#include <cstring>

namespace infer {

std::unique_ptr<RangeKernel> RangeKernel::Create(const KernelRequest& request,
                                                 std::string_view name, Backend backend) {
  auto kernel = request.New<RangeKernel>(request.memory());
  kernel->traits_.name = name;
  kernel->traits_.backend = backend;
  kernel->traits_.chunks.clear();
  return kernel;
}

void RangeKernel::AddCopyOfOperand(size_t bytes) {
  traits_.starts_with_copy = true;
  AddPhase(static_cast<int64_t>(bytes), 1, [](const Call& call, int64_t begin, int64_t end) {
    if (call.inputs[0] == call.outputs[0] || begin == end) return;
    std::memcpy(call.out<std::byte>() + begin, call.in<std::byte>(0) + begin, end - begin);
  });
}

void RangeKernel::Append(int64_t items, double cost, Function body) {
  // Several microseconds, which is more than it takes to hand a chunk to another thread.
  constexpr double kChunkCost = 96 << 10;
  constexpr double kCostPerCycle = 8;
  constexpr double kManyChunks = 1 << 12;
  // A millisecond or so, since a Run stops between chunks.
  constexpr double kLongestChunk = 64 * kChunkCost;
  const int64_t some = std::max<int64_t>(items, 1);
  const double total = CostOf(items, cost);
  const double wanted = std::max(std::clamp(total / kChunkCost, 1.0, kManyChunks),
                                 std::min(total / kLongestChunk, CostOf(some)));
  const int64_t chunk_items = CeilDiv(some, static_cast<int64_t>(wanted));
  traits_.chunks.push_back(CeilDiv(some, chunk_items));
  traits_.cycles += total / kCostPerCycle;
  phases_.push_back({items, chunk_items, std::move(body)});
}

absl::Status RangeKernel::Run(const Call& call, int phase, int64_t chunk) {
  const Phase& current = phases_[phase];
  const int64_t begin = chunk * current.chunk_items;
  return current.body(call, begin, std::min(begin + current.chunk_items, current.items));
}

}  // namespace infer
