#include "kernels/native/native.h"

namespace infer {

MadeKernel MakeNativeKernel(const KernelRequest& /*request*/) { return nullptr; }

}  // namespace infer
