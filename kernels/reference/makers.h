#ifndef INFER_KERNELS_REFERENCE_MAKERS_H_
#define INFER_KERNELS_REFERENCE_MAKERS_H_

#include "kernels/kernel.h"

namespace infer::reference {

// One for each file of ops. Each gives null for the ops of the others.
MadeKernel MakeAlgebra(const KernelRequest& request);
MadeKernel MakeAttention(const KernelRequest& request);
MadeKernel MakeBitCast(const KernelRequest& request);
MadeKernel MakeBlockCodes(const KernelRequest& request);
MadeKernel MakeForest(const KernelRequest& request);
MadeKernel MakeConvolution(const KernelRequest& request);
MadeKernel MakeCustom(const KernelRequest& request);
MadeKernel MakeElementwise(const KernelRequest& request);
MadeKernel MakeFourier(const KernelRequest& request);
MadeKernel MakeIndexing(const KernelRequest& request);
MadeKernel MakeMatMul(const KernelRequest& request);
MadeKernel MakeMovement(const KernelRequest& request);
MadeKernel MakeNormalization(const KernelRequest& request);
MadeKernel MakeOverlapAdd(const KernelRequest& request);
MadeKernel MakePooling(const KernelRequest& request);
MadeKernel MakeQuantized(const KernelRequest& request);
MadeKernel MakeRandom(const KernelRequest& request);
MadeKernel MakeRecurrent(const KernelRequest& request);
MadeKernel MakeReduction(const KernelRequest& request);
MadeKernel MakeResize(const KernelRequest& request);
MadeKernel MakeRotary(const KernelRequest& request);
MadeKernel MakeSampling(const KernelRequest& request);
MadeKernel MakeSelection(const KernelRequest& request);
MadeKernel MakeSuppressBoxes(const KernelRequest& request);
MadeKernel MakeCropAndResize(const KernelRequest& request);
MadeKernel MakeStringMap(const KernelRequest& request);
MadeKernel MakeParts(const KernelRequest& request);
MadeKernel MakeExamples(const KernelRequest& request);
MadeKernel MakeLookup(const KernelRequest& request);
MadeKernel MakeDecoding(const KernelRequest& request);
MadeKernel MakeWriteRows(const KernelRequest& request);

// Calls `make` with the attributes of `op`, if it is one of these.
template <typename First, typename... Rest, typename Make>
MadeKernel ForOneOf(const Op& op, const Make& make) {
  if (const First* attributes = op.As<First>()) return make(*attributes);
  if constexpr (sizeof...(Rest) > 0) return ForOneOf<Rest...>(op, make);
  return nullptr;
}

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_MAKERS_H_
