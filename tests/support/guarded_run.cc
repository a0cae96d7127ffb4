#include "tests/support/guarded_run.h"

#include <algorithm>
#include <cstring>

#include "base/buffer.h"
#include "base/errors.h"
#include "kernels/run_once.h"
#include "tests/support/allocation_counter.h"

namespace infer::test {

absl::StatusOr<std::vector<Tensor>> RunGuarded(Kernel& kernel, std::span<const Tensor> operands,
                                               Facts out, const GuardedRun& how) {
  const Kernel::Traits& traits = kernel.traits();
  std::vector<GuardedBuffer> buffers;
  const auto allocate = [&](size_t bytes) { return buffers.emplace_back(bytes, how.side).data(); };
  const auto aligned = [&](size_t bytes) {
    return allocate(RoundUp(static_cast<int64_t>(bytes), kBufferAlignment));
  };
  std::vector<void*> outputs(out.size());
  for (int i = 0; i < out.size(); ++i) outputs[i] = allocate(out[i].bytes());
  std::vector<const void*> inputs(operands.size() + kMinCallInputs);
  for (int i = 0; i < std::ssize(operands); ++i) {
    const uint32_t bit = i < 32 ? 1U << i : 0;
    if (!operands[i] || (traits.absorbed & bit) != 0) continue;
    const size_t bytes = operands[i].bytes();
    const bool shares = i == how.place && (traits.in_place & bit) != 0 && bytes == out[0].bytes();
    inputs[i] = std::memcpy(shares ? outputs[0] : allocate(bytes), operands[i].data(), bytes);
  }
  const Call call = {inputs.data(), outputs.data(), aligned(traits.workspace_bytes),
                     aligned(traits.scratch_bytes)};
  const AllocationCounter allocations;
  if (how.in_order) INFER_RETURN_IF_ERROR(RunChunks(kernel, call));
  for (int phase = 0; !how.in_order && phase < traits.chunks.rank(); ++phase) {
    for (int64_t chunk = traits.chunks[phase] - 1; chunk >= 0; --chunk)
      INFER_RETURN_IF_ERROR(kernel.Run(call, phase, chunk));
  }
  if (allocations.count() > 0 && !traits.allocates) return Internal("the kernel allocates");
  std::vector<Tensor> results(outputs.size());
  for (int i = 0; i < out.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(results[i], Tensor::Copy({out[i].type, out[i].shape, outputs[i],
                                                     static_cast<size_t>(out[i].count())}));
  }
  return results;
}

bool SameBytes(const Tensor& a, const Tensor& b) {
  return a.bytes() == b.bytes() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

}  // namespace infer::test
