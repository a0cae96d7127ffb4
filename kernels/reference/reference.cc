#include "kernels/reference/reference.h"

#include "kernels/reference/makers.h"
#include "ops/algebra.h"
#include "ops/bit_cast.h"
#include "ops/convolution.h"
#include "ops/custom.h"
#include "ops/elementwise.h"
#include "ops/fourier.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/quantized.h"
#include "ops/random.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/resize.h"
#include "ops/sampling.h"
#include "ops/selection.h"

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
  return MakeOneOf<op::Unary, op::Binary, op::Select, op::Cast, op::Transpose, op::Concat,
                   op::Slice, op::Pad, op::Expand, op::Tile, op::Range, op::Gather,
                   op::GatherElements, op::GatherNd, op::ScatterElements, op::ScatterNd, op::MatMul,
                   op::Conv, op::ConvTranspose, op::Pool, op::Reduce, op::ArgReduce, op::CumSum,
                   op::Softmax, op::LayerNorm, op::Lrn, op::Resize, op::RoiAlign, op::GridSample,
                   op::TopK, op::NonZero, op::NonMaxSuppression, op::Recurrent, op::Random,
                   op::Custom, op::BitCast, op::Determinant, op::Accumulate, op::Fourier,
                   op::Quantize, op::Dequantize, op::NarrowLinear>(request);
}

}  // namespace infer
