#include "kernels/reference/reference.h"

#include "kernels/lowered_ops.h"
#include "kernels/reference/makers.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/custom.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/random.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/product/algebra.h"
#include "ops/product/fourier.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "ops/reduction/selection.h"
#include "ops/sampling/resize.h"
#include "ops/sampling/sampling.h"

namespace infer {
namespace {

template <typename First, typename... Rest>
MadeKernel MakeOneOf(const KernelRequest& request) {
  if (const First* op = request.op.As<First>()) return reference::Make(*op, request);
  if constexpr (sizeof...(Rest) > 0) return MakeOneOf<Rest...>(request);
  return nullptr;
}

}  // namespace

MadeKernel MakeReferenceKernel(const KernelRequest& request) {
  if (const auto linear = lowered::LowPrecisionLinear(request.op))
    return reference::Make(*linear, request);
  return MakeOneOf<op::Unary, op::Binary, op::Select, op::Cast, op::Transpose, op::Concat,
                   op::Slice, op::Pad, op::Expand, op::Tile, op::Range, op::Gather,
                   op::GatherElements, op::GatherNd, op::ScatterElements, op::ScatterNd, op::MatMul,
                   op::Conv, op::ConvTranspose, op::Pool, op::Reduce, op::ArgReduce, op::CumSum,
                   op::Softmax, op::LayerNorm, op::Lrn, op::Resize, op::RoiAlign, op::GridSample,
                   op::TopK, op::NonZero, op::NonMaxSuppression, op::Recurrent, op::Random,
                   op::Custom, op::BitCast, op::Determinant, op::Accumulate, op::Fourier,
                   op::Quantize, op::Dequantize, op::Attention>(request);
}

}  // namespace infer
