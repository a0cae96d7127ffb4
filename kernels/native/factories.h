#ifndef INFER_KERNELS_NATIVE_FACTORIES_H_
#define INFER_KERNELS_NATIVE_FACTORIES_H_

#include "kernels/kernel.h"

// Each gives null for a request that it does not serve. MakeNativeKernel tries them in turn.

namespace infer {

struct Linear;

MadeKernel MakeBlockDot(const KernelRequest& request, const Linear& shape);
MadeKernel MakeCompactLinear(const KernelRequest& request, const Linear& shape);
MadeKernel MakeMatVec(const KernelRequest& request, const Linear& shape);
MadeKernel MakeSkinnyDense(const KernelRequest& request, const Linear& shape);
MadeKernel MakeDepthwise(const KernelRequest& request, const Linear& shape);
MadeKernel MakeBestWinograd(const KernelRequest& request, const Linear& shape);
MadeKernel MakeIntegerDepthwise(const KernelRequest& request, const Linear& shape);
MadeKernel MakeIntegerWinograd(const KernelRequest& request, const Linear& shape);
MadeKernel MakeDirectConv(const KernelRequest& request, const Linear& shape);

MadeKernel MakeDepthwiseTaps(const KernelRequest& request);
MadeKernel MakeNativeMatMul(const KernelRequest& request);
MadeKernel MakeFewQueries(const KernelRequest& request);
MadeKernel MakeNativeAttention(const KernelRequest& request);
MadeKernel MakeNativePool(const KernelRequest& request);
MadeKernel MakeBytePool(const KernelRequest& request);
MadeKernel MakeNativeUnary(const KernelRequest& request);
MadeKernel MakeNativeBinary(const KernelRequest& request);
MadeKernel MakeNativeReduce(const KernelRequest& request);
MadeKernel MakeNativeSoftmax(const KernelRequest& request);
MadeKernel MakeNativeLayerNorm(const KernelRequest& request);
MadeKernel MakePanelGather(const KernelRequest& request);
MadeKernel MakeElementProgram(const KernelRequest& request);
MadeKernel MakeNativeIndexing(const KernelRequest& request);
MadeKernel MakeNativeFold(const KernelRequest& request);
MadeKernel MakeNativeSelection(const KernelRequest& request);
MadeKernel MakeNativeRange(const KernelRequest& request);
MadeKernel MakeNativeFourier(const KernelRequest& request);
MadeKernel MakeNativeGridSample(const KernelRequest& request);
MadeKernel MakeNativeForest(const KernelRequest& request);
MadeKernel MakeNativeTranspose(const KernelRequest& request);
MadeKernel MakeNativeConvTranspose(const KernelRequest& request);
MadeKernel MakeNativeLowPrecision(const KernelRequest& request);
MadeKernel MakeNativeQuantize(const KernelRequest& request);
MadeKernel MakeNativeLrn(const KernelRequest& request);
MadeKernel MakeNativeRecurrent(const KernelRequest& request);
MadeKernel MakeNativeResize(const KernelRequest& request);
MadeKernel MakeNativeRoiAlign(const KernelRequest& request);
MadeKernel MakeNativeCropAndResize(const KernelRequest& request);
MadeKernel MakeNativeRotary(const KernelRequest& request);
MadeKernel MakeNativeOverlapAdd(const KernelRequest& request);
MadeKernel MakeSmallNetwork(const KernelRequest& request);
MadeKernel MakeViewResize(const KernelRequest& request);
MadeKernel MakeLiveRows(const KernelRequest& request);
MadeKernel MakeOnGrids(const KernelRequest& request);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_FACTORIES_H_
