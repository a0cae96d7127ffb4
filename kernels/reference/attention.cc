#include "ops/product/attention.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"
#include "kernels/strided_view.h"

namespace infer::reference {
namespace {

// An operand as a batch of matrices, broadcast to the result's batch.
class BatchOfMatrices {
 public:
  BatchOfMatrices(const Shape& own, const Shape& result, bool transposed)
      : strides_(BroadcastStrides(own, Widened(own, result))),
        starts_(Shape(std::span(result).first(result.size() - 2)),
                Ints(std::span(strides_).first(result.size() - 2))) {
    if (transposed) std::swap(strides_.back(), strides_[strides_.size() - 2]);
  }

  double At(const float* data, int64_t matrix, int64_t row, int64_t column) const {
    return data[starts_.OffsetOf(matrix) + row * strides_[strides_.size() - 2] +
                column * strides_.back()];
  }

 private:
  static Shape Widened(const Shape& own, Shape result) {
    for (int axis = 1; axis <= std::min(own.rank(), 2); ++axis) {
      result[result.rank() - axis] = own[own.rank() - axis];
    }
    return result;
  }

  Ints strides_;
  StridedView starts_;
};

double NearestOn(const op::Grid& grid, double x) {
  const double steps = std::nearbyint(static_cast<float>(x) / grid.scale);
  return std::min<double>(std::fmax(steps, grid.lowest() - grid.zero), grid.highest() - grid.zero) *
         grid.scale;
}

MadeKernel Make(const op::Attention& op, const KernelRequest& request) {
  const Facts in = request.in;
  const Shape& shape = request.out[0].shape;
  const int64_t rows = request.out[0].dim(-2);
  const int64_t width = shape.back();
  const int64_t depth = in[0].dim(op.transpose_q ? -2 : -1);
  const int64_t keys = in[1].dim(op.transpose_k ? -2 : -1);
  const BatchOfMatrices q(in[0].shape, shape, op.transpose_q);
  const BatchOfMatrices k(in[1].shape, shape, op.transpose_k);
  const BatchOfMatrices v(in[2].shape, shape, op.transpose_v);
  const BatchOfMatrices mask(in.has(3) ? in[3].shape : Shape(), shape, false);

  auto kernel = RangeKernel::Create(request, "attention");
  const int64_t lines = Count(shape) / width;
  kernel->mutable_traits().flops = CostOf(2, lines, keys, depth + width);
  const Region<double> scratch = kernel->AddScratch<double>(keys);
  kernel->AddPhase(
      lines, CostOf(32, keys, depth + width), [=](const Call& call, int64_t begin, int64_t end) {
        const std::span weights(scratch.In(call.scratch), keys);
        for (int64_t line = begin; line < end; ++line) {
          const int64_t matrix = line / rows;
          const int64_t row = line % rows;
          double largest = -HUGE_VAL;
          for (int64_t key = 0; key < keys; ++key) {
            double sum = 0;
            for (int64_t i = 0; i < depth; ++i)
              sum += q.At(call.in(0), matrix, row, i) * k.At(call.in(1), matrix, i, key);
            if (op.grids && op.grids->product) sum = NearestOn(*op.grids->product, sum);
            weights[key] = (op.cap != 0 ? op.cap * std::tanh(op.scale * sum) : op.scale * sum) +
                           (call.in(3) != nullptr ? mask.At(call.in(3), matrix, row, key) : 0);
            largest = std::max(largest, weights[key]);
          }
          double total = 0;
          for (double& weight : weights) total += weight = std::exp(weight - largest);
          for (double& weight : weights) {
            weight = op.nan_to_zero && std::isnan(total) ? 0 : weight / total;
            if (op.grids) weight = NearestOn(op.grids->weights, weight);
          }
          for (int64_t column = 0; column < width; ++column) {
            double sum = 0;
            for (int64_t key = 0; key < keys; ++key)
              sum += weights[key] * v.At(call.in(2), matrix, key, column);
            call.out()[line * width + column] = static_cast<float>(sum);
          }
        }
      });
  return kernel;
}

}  // namespace

MadeKernel MakeAttention(const KernelRequest& request) {
  const auto* op = request.op.As<op::Attention>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
