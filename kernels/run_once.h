#ifndef INFER_KERNELS_RUN_ONCE_H_
#define INFER_KERNELS_RUN_ONCE_H_

#include <vector>

#include "kernels/kernel.h"

namespace infer {

// Runs every chunk on this thread, with a workspace and scratch of its own. For folding, tuning
// and tests; a plan does not use it.
absl::Status RunOnce(Kernel& kernel, std::vector<const void*> inputs,
                     const std::vector<void*>& outputs);

// Runs every chunk on this thread, with the buffers in `call`.
absl::Status RunChunks(Kernel& kernel, Call call);

}  // namespace infer

#endif  // INFER_KERNELS_RUN_ONCE_H_
