#ifndef INFER_PLAN_KERNEL_RACE_H_
#define INFER_PLAN_KERNEL_RACE_H_

#include <memory>
#include <span>
#include <vector>

#include "kernels/kernel.h"

namespace infer {

// The seconds that each kernel takes on this thread, on made-up operands: the least of a few
// alternating rounds. All were made for `request`, whose operands and one result are f32.
absl::StatusOr<std::vector<double>> RaceKernels(const KernelRequest& request,
                                                std::span<const std::unique_ptr<Kernel>> kernels);

}  // namespace infer

#endif  // INFER_PLAN_KERNEL_RACE_H_
