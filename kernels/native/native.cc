#include "kernels/native/native.h"

#include <initializer_list>
#include <optional>
#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/product/linear.h"
#include "ops/product/quantized.h"

namespace infer {
namespace {

using Maker = MadeKernel (*)(const KernelRequest&);
using LinearMaker = MadeKernel (*)(const KernelRequest&, const Linear&);

template <typename Function, typename... Arguments>
MadeKernel FirstMade(std::initializer_list<Function> makers, const Arguments&... arguments) {
  for (const auto make : makers) {
    if (MadeKernel kernel = make(arguments...); !kernel.ok() || *kernel != nullptr) return kernel;
  }
  return nullptr;
}

// Few rows do not repay packing a matrix that is new in each Run, as a training step's weights are.
MadeKernel MakeUnpackedDense(const KernelRequest& request, const Linear& shape) {
  constexpr int64_t kMostRows = 128;
  if (request.in[1].is_constant() || request.in[0].rank() != 2 || shape.out_rows() > kMostRows)
    return nullptr;
  return MakeNativeMatMul(request);
}

MadeKernel MakeForLinear(const KernelRequest& request) {
  const std::optional<Linear> shape = Linear::Of(request);
  if (!shape) return nullptr;
  return FirstMade<LinearMaker>(
      {MakeBlockDot, MakeCompactLinear, MakeSkinnyDense, MakeMatVec, MakeDepthwise,
       MakeBestWinograd, MakeUnpackedDense, MakeDirectConv},
      request, *shape);
}

MadeKernel MakeForF32(const KernelRequest& request) {
  if (request.in[0].type != ElementType::kF32) return nullptr;
  return FirstMade<Maker>(
      {MakeDepthwiseTaps,       MakeForLinear,        MakeNativeUnary,        MakeNativeBinary,
       MakeNativeMatMul,        MakeFewQueries,       MakeNativeAttention,    MakeNativePool,
       MakeNativeReduce,        MakeNativeSoftmax,    MakeNativeLayerNorm,    MakeNativeTranspose,
       MakeNativeConvTranspose, MakeNativeLrn,        MakeNativeRecurrent,    MakeNativeRoiAlign,
       MakePanelGather,         MakeNativeFourier,    MakeNativeGridSample,   MakeNativeForest,
       MakeNativeRotary,        MakeNativeOverlapAdd, MakeNativeCropAndResize},
      request);
}

}  // namespace

MadeKernel MakeNativeKernel(const KernelRequest& request) {
  if (request.op.As<lowered::SmallNetwork>() != nullptr) return MakeSmallNetwork(request);
  if (!request.in.has(0)) return nullptr;
  if (request.in[0].count() == 0) return MakeNativeCopy(request);
  if (lowered::LowPrecisionLinear(request.op)) return MakeNativeLowPrecision(request);
  if (request.op.As<op::Quantize>() != nullptr || request.op.As<op::Dequantize>() != nullptr)
    return MakeNativeQuantize(request);
  return FirstMade<Maker>({MakeLiveRows, MakeForF32, MakeElementProgram, MakeNativeCopy,
                           MakeOnGrids, MakeNativeIndexing, MakeNativeFold, MakeNativeSelection,
                           MakeNativeRange, MakeNativeResize, MakeViewResize, MakeBytePool},
                          request);
}

}  // namespace infer
