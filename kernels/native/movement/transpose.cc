#include "kernels/native/movement/transpose_simd.h"

#include <algorithm>

#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/row_kernel.h"
#include "ops/movement/movement.h"

namespace infer {
namespace {

// From [batch, channels, pixels] to [batch, pixels, channels], which is also the way back.
class BatchedTranspose final : public RowKernel {
 public:
  BatchedTranspose(const KernelRequest& request, int64_t channels, int64_t pixels)
      : routine_(simd::TransposeRoutineFor(request.cpu.isa)), channels_(channels), pixels_(pixels) {
    const Shape& shape = request.out[0].shape;
    const bool image = shape.rank() == 4 && shape[3] == channels && pixels % shape[2] == 0;
    width_ = image ? shape[2] : 1;
    rows_ = {.out_count = Count(shape) / (width_ * channels),
             .out_size = width_ * channels,
             .efficient_count = CeilDiv(16, width_)};
    traits_ = {.name = "transpose",
               .chunks = {ChunksFor(static_cast<double>(Count(shape)),
                                    CeilDiv(rows_.out_count, rows_.efficient_count), request.cpu)}};
  }

  void ComputeRows(const Call& /*call*/, const Band& band) const override {
    // As many pixels as keep one block of the result in the cache.
    constexpr int64_t kMostPixels = 256;
    const Interval all = {band.rows.begin * width_, band.rows.end * width_};
    for (int64_t pixel = all.begin; pixel < all.end;) {
      const int64_t within = pixel % pixels_;
      const int64_t count = std::min({all.end - pixel, pixels_ - within, kMostPixels});
      routine_(band.in + (pixel - within) * channels_ + within, pixels_, channels_, count,
               band.out + (pixel - all.begin) * channels_, channels_);
      pixel += count;
    }
  }

 private:
  simd::TransposeRoutine routine_;
  int64_t channels_;
  int64_t pixels_;
  int64_t width_ = 1;
};

}  // namespace

MadeKernel MakeNativeTranspose(const KernelRequest& request) {
  const auto* transpose = request.op.As<op::Transpose>();
  if (transpose == nullptr) return nullptr;
  const Shape& shape = request.in[0].shape;
  const Ints strides = StridesOf(shape);
  // The result's axes, merged where they are neighbours in the operand too.
  Ints sizes;
  Ints steps;
  for (const int64_t axis : transpose->PermFor(shape.rank())) {
    if (shape[axis] == 1) continue;
    if (sizes.empty() || steps.back() != strides[axis] * shape[axis]) {
      sizes.push_back(1);
      steps.push_back(0);
    }
    sizes.back() *= shape[axis];
    steps.back() = strides[axis];
  }
  const int rank = sizes.rank();
  if (rank < 2 || rank > 3 || steps[rank - 2] != 1 || steps.back() != sizes[rank - 2])
    return nullptr;
  // With fewer rows, the mover's tiles share out better.
  if (sizes.back() > 1024) return nullptr;
  return request.New<BatchedTranspose>(request, sizes.back(), sizes[rank - 2]);
}

}  // namespace infer
