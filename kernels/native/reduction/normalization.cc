#include <utility>

#include "kernels/native/factories.h"
#include "kernels/native/native.h"
#include "kernels/native/partition.h"
#include "kernels/native/reduction/normalize_simd.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

// Calls normalize(call, in, rows, out) on dense rows of `size` values.
template <typename Normalize>
class RowNormalization final : public RowKernel {
 public:
  RowNormalization(const KernelRequest& request, const char* name, int64_t size,
                   Normalize normalize)
      : normalize_(std::move(normalize)) {
    const int64_t count = request.in[0].count();
    rows_ = {count / size, count / size, size, size};
    traits_ = {.name = name,
               .chunks = {ChunksFor(static_cast<double>(count), rows_.out_count, request.cpu)},
               .flops = 5 * static_cast<double>(count),
               .in_place = 1};
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    normalize_(call, band.in + (band.rows.begin - band.in_first) * rows_.in_size, band.rows.size(),
               band.out);
  }

 private:
  Normalize normalize_;
};

// The elements from `axis` on.
int64_t SizeFrom(const Shape& shape, int64_t axis) {
  return Count(shape, axis < 0 ? axis + shape.rank() : axis, shape.rank());
}

}  // namespace

MadeKernel MakeNativeSoftmax(const KernelRequest& request) {
  const auto* softmax = request.op.As<op::Softmax>();
  if (softmax == nullptr) return nullptr;
  const int64_t size = request.in[0].dim(softmax->axis);
  if (SizeFrom(request.in[0].shape, softmax->axis) != size || size > kLongestNativeRow)
    return nullptr;
  const auto normalize = [routine = simd::NormalizeRoutinesFor(request.cpu.isa).softmax, size,
                          log = softmax->log](const Call& /*call*/, const float* in, int64_t rows,
                                              float* out) { routine(in, rows, size, log, out); };
  return request.New<RowNormalization<decltype(normalize)>>(request, "softmax", size, normalize);
}

MadeKernel MakeNativeLayerNorm(const KernelRequest& request) {
  const auto* norm = request.op.As<op::LayerNorm>();
  if (norm == nullptr) return nullptr;
  const int64_t size = SizeFrom(request.in[0].shape, norm->axis);
  if (size > kLongestNativeRow) return nullptr;
  for (const int i : {1, 2}) {
    if (request.in.has(i) && request.in[i].count() != size) return nullptr;
  }
  const auto normalize = [routine = simd::NormalizeRoutinesFor(request.cpu.isa).layer_norm, size,
                          op = *norm](const Call& call, const float* in, int64_t rows, float* out) {
    routine(op, in, rows, size, call.in(1), call.in(2), out);
  };
  return request.New<RowNormalization<decltype(normalize)>>(request, "layer norm", size, normalize);
}

}  // namespace infer
