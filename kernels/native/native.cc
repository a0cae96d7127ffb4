#include "kernels/native/native.h"

#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/product/linear.h"
#include "ops/product/quantized.h"

namespace infer {

MadeKernel MakeNativeKernel(const KernelRequest& request) {
  if (request.in.size() == 0 || request.in[0].count() == 0) return nullptr;
  if (lowered::LowPrecisionLinear(request.op)) return MakeNativeLowPrecision(request);
  if (request.op.As<op::Quantize>() != nullptr || request.op.As<op::Dequantize>() != nullptr)
    return MakeNativeQuantize(request);
  if (request.in[0].type != ElementType::kF32) return nullptr;
  if (const std::optional<Linear> shape = Linear::Of(request)) {
    for (const auto make :
         {MakeSkinnyDense, MakeMatVec, MakeDepthwise, MakeBestWinograd, MakeDirectConv}) {
      if (MadeKernel kernel = make(request, *shape); !kernel.ok() || *kernel != nullptr)
        return kernel;
    }
  }
  for (const auto make :
       {MakeNativeUnary, MakeNativeBinary, MakeNativeMatMul, MakeNativeAttention, MakeNativePool,
        MakeNativeReduce, MakeNativeSoftmax, MakeNativeLayerNorm, MakeNativeTranspose,
        MakeNativeConvTranspose, MakeNativeLrn, MakeNativeRecurrent, MakeNativeResize,
        MakeNativeRoiAlign, MakeNativeGather}) {
    if (MadeKernel kernel = make(request); !kernel.ok() || *kernel != nullptr) return kernel;
  }
  return nullptr;
}

}  // namespace infer
