#include "kernels/run_once.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/errors.h"

namespace infer {

absl::Status RunOnce(Kernel& kernel, std::vector<const void*> inputs,
                     const std::vector<void*>& outputs) {
  inputs.resize(std::max<size_t>(inputs.size(), kMinCallInputs));
  Buffer workspace;
  Buffer scratch;
  const Kernel::Traits& traits = kernel.traits();
  if (traits.workspace_bytes > 0) INFER_RETURN_IF_ERROR(workspace.Reserve(traits.workspace_bytes));
  if (traits.scratch_bytes > 0) INFER_RETURN_IF_ERROR(scratch.Reserve(traits.scratch_bytes));
  return RunChunks(kernel, {inputs.data(), outputs.data(), workspace.data(), scratch.data()});
}

absl::Status RunChunks(Kernel& kernel, Call call) {
  const Ints& chunks = kernel.traits().chunks;
  for (int phase = 0; phase < chunks.rank(); ++phase) {
    for (int64_t chunk = 0; chunk < chunks[phase]; ++chunk) {
      call.continues = chunk > 0;
      INFER_RETURN_IF_ERROR(kernel.Run(call, phase, chunk));
    }
  }
  return absl::OkStatus();
}

}  // namespace infer
