#include "ops/product/matmul.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/product.h"
#include "kernels/reference/wide.h"
#include "kernels/strided_view.h"
#include "ops/checks.h"

namespace infer::reference {
namespace {

Shape BatchDims(const Shape& shape, int matrix_axes) {
  Shape dims;
  op::AppendDims(dims, shape, 0, shape.rank() - matrix_axes);
  return dims;
}

// Reads `lines` lines of `depth` terms from each matrix of an operand.
template <typename W>
auto MatrixReader(int operand, const Fact& fact, const Shape& batch_dims, int64_t lines,
                  int64_t depth, bool depth_is_inner) {
  const StridedView matrices = StridedView::Broadcast(BatchDims(fact.shape, 2), batch_dims);
  const int64_t pitch = depth_is_inner ? depth : 1;
  const int64_t step = depth_is_inner ? 1 : lines;
  return [=, type = fact.type](const Call& call, int64_t batch, int64_t line, int64_t first,
                               int64_t count, W* values) {
    const int64_t start = matrices.OffsetOf(batch) * lines * depth + line * pitch + first * step;
    Widen(type, call.inputs[operand], start, count, values, step);
  };
}

MadeKernel Make(const op::MatMul& op, const KernelRequest& request) {
  const Fact& a = request.in[0];
  const Fact& b = request.in[1];
  const int64_t rows = a.rank() == 1 ? 1 : a.dim(op.transpose_a ? -1 : -2);
  const int64_t columns = b.rank() == 1 ? 1 : b.dim(op.transpose_b ? -2 : -1);
  const int64_t depth = a.dim(op.transpose_a && a.rank() > 1 ? -2 : -1);
  const Shape batch =
      BatchDims(request.out[0].shape, std::min(a.rank(), 2) + std::min(b.rank(), 2) - 2);
  return WithWrappingType(a.type, [&]<typename W>(W) {
    return ProductKernel<W>(
        request, "matmul",
        {Count(batch),
         rows,
         columns,
         depth,
         /*grouped=*/false,
         op.activation,
         {request.memory(), MatrixReader<W>(0, a, batch, rows, depth, !op.transpose_a)},
         {request.memory(), MatrixReader<W>(1, b, batch, columns, depth, op.transpose_b)}});
  });
}

}  // namespace

MadeKernel MakeMatMul(const KernelRequest& request) {
  const auto* op = request.op.As<op::MatMul>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
