#ifndef INFER_KERNELS_REFERENCE_MAKERS_H_
#define INFER_KERNELS_REFERENCE_MAKERS_H_

#include "kernels/kernel.h"

namespace infer::op {
struct Unary;
struct Binary;
struct Select;
struct Cast;
struct Transpose;
struct Concat;
struct Slice;
struct Pad;
struct Expand;
struct Tile;
struct Range;
struct Gather;
struct GatherElements;
struct GatherNd;
struct ScatterElements;
struct ScatterNd;
struct MatMul;
struct Conv;
struct ConvTranspose;
struct Pool;
struct Reduce;
struct ArgReduce;
struct CumSum;
struct Softmax;
struct LayerNorm;
struct Lrn;
struct Resize;
struct RoiAlign;
struct GridSample;
struct TopK;
struct NonZero;
struct NonMaxSuppression;
struct Recurrent;
struct Random;
struct Custom;
struct BitCast;
struct Determinant;
struct Accumulate;
struct Fourier;
struct Quantize;
struct Dequantize;
struct QuantizedLinear;
struct Attention;
}  // namespace infer::op

// Each is defined in the file that is named as its op's header is.
namespace infer::reference {

MadeKernel Make(const op::Unary& op, const KernelRequest& request);
MadeKernel Make(const op::Binary& op, const KernelRequest& request);
MadeKernel Make(const op::Select& op, const KernelRequest& request);
MadeKernel Make(const op::Cast& op, const KernelRequest& request);
MadeKernel Make(const op::Transpose& op, const KernelRequest& request);
MadeKernel Make(const op::Concat& op, const KernelRequest& request);
MadeKernel Make(const op::Slice& op, const KernelRequest& request);
MadeKernel Make(const op::Pad& op, const KernelRequest& request);
MadeKernel Make(const op::Expand& op, const KernelRequest& request);
MadeKernel Make(const op::Tile& op, const KernelRequest& request);
MadeKernel Make(const op::Range& op, const KernelRequest& request);
MadeKernel Make(const op::Gather& op, const KernelRequest& request);
MadeKernel Make(const op::GatherElements& op, const KernelRequest& request);
MadeKernel Make(const op::GatherNd& op, const KernelRequest& request);
MadeKernel Make(const op::ScatterElements& op, const KernelRequest& request);
MadeKernel Make(const op::ScatterNd& op, const KernelRequest& request);
MadeKernel Make(const op::MatMul& op, const KernelRequest& request);
MadeKernel Make(const op::Conv& op, const KernelRequest& request);
MadeKernel Make(const op::ConvTranspose& op, const KernelRequest& request);
MadeKernel Make(const op::Pool& op, const KernelRequest& request);
MadeKernel Make(const op::Reduce& op, const KernelRequest& request);
MadeKernel Make(const op::ArgReduce& op, const KernelRequest& request);
MadeKernel Make(const op::CumSum& op, const KernelRequest& request);
MadeKernel Make(const op::Softmax& op, const KernelRequest& request);
MadeKernel Make(const op::LayerNorm& op, const KernelRequest& request);
MadeKernel Make(const op::Lrn& op, const KernelRequest& request);
MadeKernel Make(const op::Resize& op, const KernelRequest& request);
MadeKernel Make(const op::RoiAlign& op, const KernelRequest& request);
MadeKernel Make(const op::GridSample& op, const KernelRequest& request);
MadeKernel Make(const op::TopK& op, const KernelRequest& request);
MadeKernel Make(const op::NonZero& op, const KernelRequest& request);
MadeKernel Make(const op::NonMaxSuppression& op, const KernelRequest& request);
MadeKernel Make(const op::Recurrent& op, const KernelRequest& request);
MadeKernel Make(const op::Random& op, const KernelRequest& request);
MadeKernel Make(const op::Custom& op, const KernelRequest& request);
MadeKernel Make(const op::BitCast& op, const KernelRequest& request);
MadeKernel Make(const op::Determinant& op, const KernelRequest& request);
MadeKernel Make(const op::Accumulate& op, const KernelRequest& request);
MadeKernel Make(const op::Fourier& op, const KernelRequest& request);
MadeKernel Make(const op::Quantize& op, const KernelRequest& request);
MadeKernel Make(const op::Dequantize& op, const KernelRequest& request);
MadeKernel Make(const op::QuantizedLinear& op, const KernelRequest& request);
MadeKernel Make(const op::Attention& op, const KernelRequest& request);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_MAKERS_H_
