#include "kernels/native/movement/transpose_simd.h"

#include <algorithm>

#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/range_kernel.h"
#include "kernels/row_kernel.h"
#include "kernels/strided_view.h"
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

// Transposes the planes that the operand's and the result's innermost axes span. `steps` are the
// operand's strides along the result's axes.
MadeKernel MakeAnyTranspose(const KernelRequest& request, Ints sizes, const Ints& steps) {
  const Ints strides = StridesOf(sizes);
  const int64_t axis = std::ranges::find(steps, 1) - steps.begin();
  const int64_t rows = std::exchange(sizes.back(), 1);
  const int64_t columns = std::exchange(sizes[axis], 1);
  auto kernel = RangeKernel::Create(request, "transpose", Backend::kNative);
  kernel->AddPhase(
      Count(sizes), CostOf(2 * sizeof(float), rows, columns),
      [=, routine = simd::TransposeRoutineFor(request.cpu.isa), from = StridedView(sizes, steps),
       to = StridedView(sizes, strides)](const Call& call, int64_t begin, int64_t end) {
        from.ForEach(begin, end - begin, [&](int64_t done, int64_t offset) {
          routine(call.in(0) + offset, steps.back(), rows, columns,
                  call.out() + to.OffsetOf(begin + done), strides[axis]);
        });
      });
  return kernel;
}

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
  if (rank < 2 || steps.back() == 1) return nullptr;
  if (rank > 3 || steps[rank - 2] != 1 || steps.back() != sizes[rank - 2])
    return MakeAnyTranspose(request, sizes, steps);
  return request.New<BatchedTranspose>(request, sizes.back(), sizes[rank - 2]);
}

}  // namespace infer
