#include <algorithm>

#include "base/errors.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/reduction/reduce_simd.h"
#include "kernels/native/reduction/reduced_axis.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

// Reduces the middle axis of [outer, length, inner]. A long one is first cut into pieces, whose
// size follows from the shape alone, and a second phase reduces their results.
class AxisReduction final : public RowKernel {
 public:
  AxisReduction(const KernelRequest& request, op::ReduceKind kind,
                const simd::ReduceRoutines& routines, int64_t length, int64_t inner)
      : routines_(routines),
        length_(length),
        inner_(inner),
        outer_(request.out[0].count() / inner),
        piece_(length),
        divisor_(kind == op::ReduceKind::kMean ? static_cast<float>(length) : 1) {
    constexpr int64_t kLongest = 1 << 15;
    const Shape& shape = request.in[0].shape;
    if (length * inner > kLongest) {
      // A piece that is one row of an image lets the producer hand its rows straight over.
      const int64_t row = shape.rank() > 2 ? shape[shape.rank() - 2] * shape.back() : 0;
      const bool by_rows =
          row >= 256 && row >= 8 * inner && row % inner == 0 && length % (row / inner) == 0;
      piece_ =
          std::min(length, by_rows ? row / inner : std::max<int64_t>(kLongest / 2 / inner, 32));
    }
    pieces_ = CeilDiv(length, piece_);
    rows_ = {.in_count = length % piece_ == 0 ? outer_ * pieces_ : 0,
             .out_count = outer_ * pieces_,
             .in_size = piece_ * inner,
             .out_size = pieces_ > 1 ? 0 : inner};
    const auto flops = static_cast<double>(request.in[0].count());
    traits_ = {.name = Cat("reduce ", NameOf(kind)),
               .chunks = {ChunksFor(flops / 4, rows_.out_count, request.cpu)},
               .flops = flops};
    if (pieces_ > 1) {
      traits_.chunks.push_back(1);
      traits_.workspace_bytes = rows_.out_count * inner * sizeof(float);
    }
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    if (phase == 0) return RowKernel::Run(call, phase, chunk);
    Reduce(reinterpret_cast<const float*>(call.workspace), outer_, pieces_, divisor_, call.out());
    return absl::OkStatus();
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    const float* in = band.in - band.in_first * rows_.in_size;
    if (pieces_ == 1) {
      Reduce(in + band.rows.begin * rows_.in_size, band.rows.size(), length_, divisor_, band.out);
      return;
    }
    for (int64_t row = band.rows.begin; row < band.rows.end; ++row) {
      const int64_t start = row % pieces_ * piece_;
      Reduce(in + (row / pieces_ * length_ + start) * inner_, 1, std::min(piece_, length_ - start),
             1, reinterpret_cast<float*>(call.workspace) + row * inner_);
    }
  }

 private:
  void Reduce(const float* in, int64_t outer, int64_t length, float divisor, float* out) const {
    if (inner_ == 1) {
      routines_.rows(in, outer, length, divisor, out);
      return;
    }
    for (int64_t i = 0; i < outer; ++i)
      routines_.columns(in + i * length * inner_, length, inner_, inner_, divisor,
                        out + i * inner_);
  }

  simd::ReduceRoutines routines_;
  int64_t length_;
  int64_t inner_;
  int64_t outer_;
  int64_t piece_;
  int64_t pieces_ = 1;
  float divisor_;
};

}  // namespace

MadeKernel MakeNativeReduce(const KernelRequest& request) {
  const auto* reduce = request.op.As<op::Reduce>();
  const simd::ReduceRoutines* routines =
      reduce != nullptr ? simd::ReduceRoutinesFor(request.cpu.isa, reduce->kind) : nullptr;
  if (routines == nullptr) return nullptr;
  const std::optional<ReducedAxis> axis =
      ReducedAxis::Of(request.in[0].shape, reduce->Resolve(request.in));
  if (!axis) return nullptr;
  return request.New<AxisReduction>(request, reduce->kind, *routines, axis->length, axis->inner);
}

}  // namespace infer
