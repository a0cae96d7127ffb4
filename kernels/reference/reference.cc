#include "kernels/reference/reference.h"

#include "kernels/reference/makers.h"

namespace infer {

MadeKernel MakeReferenceKernel(const KernelRequest& request) {
  for (const auto make :
       {reference::MakeElementwise,   reference::MakeMovement,  reference::MakeIndexing,
        reference::MakeAlgebra,       reference::MakeAttention, reference::MakeBitCast,
        reference::MakeBlockCodes,    reference::MakeForest,    reference::MakeConvolution,
        reference::MakeCustom,        reference::MakeFourier,   reference::MakeMatMul,
        reference::MakeNormalization, reference::MakePooling,   reference::MakeQuantized,
        reference::MakeRandom,        reference::MakeRecurrent, reference::MakeReduction,
        reference::MakeResize,        reference::MakeSampling,  reference::MakeSelection,
        reference::MakeOverlapAdd,    reference::MakeRotary,    reference::MakeSuppressBoxes,
        reference::MakeCropAndResize, reference::MakeStringMap, reference::MakeParts,
        reference::MakeExamples,      reference::MakeLookup,    reference::MakeDecoding,
        reference::MakeWriteRows}) {
    if (MadeKernel kernel = make(request); !kernel.ok() || *kernel != nullptr) return kernel;
  }
  return nullptr;
}

}  // namespace infer
