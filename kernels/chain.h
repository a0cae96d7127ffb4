#ifndef INFER_KERNELS_CHAIN_H_
#define INFER_KERNELS_CHAIN_H_

#include <memory>
#include <span>
#include <vector>

#include "kernels/row_kernel.h"

namespace infer {

// Each of `stages` takes the result of the one before as its first operand. Gives the runs of them
// that gain most by running as one kernel, a band of rows at a time.
std::vector<Interval> ChooseChains(std::span<const RowKernel* const> stages, const Cpu& cpu);

// The kernel for one such run. It takes kMinCallInputs operands for each stage, and gives the same
// bits as the stages would apart.
std::unique_ptr<Kernel> MakeChain(std::vector<std::unique_ptr<RowKernel>> stages, const Cpu& cpu);

}  // namespace infer

#endif  // INFER_KERNELS_CHAIN_H_
