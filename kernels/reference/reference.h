#ifndef INFER_KERNELS_REFERENCE_REFERENCE_H_
#define INFER_KERNELS_REFERENCE_REFERENCE_H_

#include "kernels/kernel.h"

namespace infer {

// A plain kernel for every op and type that the rules accept, but for views and control flow. These
// are the oracle for the other back ends, fold constants, and run what has no faster kernel.
MadeKernel MakeReferenceKernel(const KernelRequest& request);

}  // namespace infer

#endif  // INFER_KERNELS_REFERENCE_REFERENCE_H_
