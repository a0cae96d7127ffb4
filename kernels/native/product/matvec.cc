// Dense layers with one row or very few columns, where each weight or each input is used about
// once.

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/native/factories.h"
#include "kernels/native/partition.h"
#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/product/linear.h"
#include "kernels/native/simd/streams.h"
#include "kernels/weight_store.h"

namespace infer {
namespace {

using simd::kGroup;

class MatVec final : public LinearKernel {
 public:
  MatVec(const KernelRequest& request, const Linear& shape,
         std::shared_ptr<const PanelMatrix> weights)
      : LinearKernel(request, shape, "matvec"),
        weights_(std::move(weights)),
        multiply_(simd::F32MicroKernelsFor(request.cpu.isa).multiply_row) {
    // Weights that fit in the cache are read many times faster, and by whoever read them last.
    const auto bytes = static_cast<int64_t>(weights_->bytes());
    const bool is_cached = bytes < request.cpu.l2;
    panels_at_once_ = is_cached ? weights_->panels() : simd::kStreamsAtOnce;
    const double cycles =
        static_cast<double>(bytes) /
        (is_cached ? request.cpu.cache_bytes_per_cycle : request.cpu.memory_bytes_per_cycle);
    traits_.chunks = {ChunksFor(cycles, CeilDiv(weights_->panels(), 4), request.cpu)};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    Compute(call, call.in(0), Share(weights_->panels(), traits_.chunks[0], chunk), call.out());
    return absl::OkStatus();
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    Compute(call, band.in, {0, weights_->panels()}, band.out);
  }

 private:
  void Compute(const Call& call, const float* in, Interval panels, float* out) const {
    for (int64_t panel = panels.begin; panel < panels.end; panel += panels_at_once_)
      Multiply(call, in, {panel, std::min(panel + panels_at_once_, panels.end)}, out);
  }

  void Multiply(const Call& call, const float* in, Interval panels, float* out) const {
    const int64_t column = panels.begin * kGroup;
    const simd::Product product = {
        .rows = 1,
        .columns = std::min(panels.end * kGroup, shape_.weights.columns) - column,
        .depth = shape_.weights.channels,
        .a = in,
        .b = weights_->SideFrom(0, panels.begin),
        .c = out + column,
        .epilogue = epilogue_.TileAt(call, 0, column)};
    multiply_(product);
    epilogue_.Activate(product.c, 1, product.columns, product.columns);
  }

  std::shared_ptr<const PanelMatrix> weights_;
  void (*multiply_)(const simd::Product&);
  int64_t panels_at_once_;
};

// Dot products along the depth, where a tile would be mostly padding.
class SkinnyDense final : public LinearKernel {
 public:
  // `weights` has a row for each column. If it is null, the operand is already so.
  SkinnyDense(const KernelRequest& request, const Linear& shape,
              std::shared_ptr<const Tensor> weights)
      : LinearKernel(request, shape, "dot"),
        weights_(std::move(weights)),
        dot_(simd::DotRoutineFor(request.cpu.isa)) {
    traits_.chunks = {ChunksFor(shape.multiplies() / 4, shape.out_rows(), request.cpu)};
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    const int64_t depth = shape_.weights.channels;
    const simd::Product product = {
        .rows = band.rows.size() * shape_.width.out,
        .columns = shape_.weights.columns,
        .depth = depth,
        .a = InputRow(band, band.rows.begin),
        .a_stride = depth,
        .b = RightSide::OfFloats(
            weights_ ? static_cast<const float*>(weights_->data()) : call.in(1), depth, 0),
        .c = band.out,
        .c_stride = pitch_,
        .epilogue = epilogue_.TileAt(call, band.rows.begin * shape_.width.out, 0)};
    dot_(product);
    epilogue_.Activate(product.c, product.rows, product.columns, pitch_);
  }

 private:
  std::shared_ptr<const Tensor> weights_;
  void (*dot_)(const simd::Product&);
};

// These kernels cannot stop within a sum. DirectConv takes a long one in blocks.
bool IsTooDeep(const PlainLayout& layout, int64_t columns_at_once) {
  return layout.channels * columns_at_once > (int64_t{1} << 23);
}

absl::StatusOr<Tensor> ColumnsAsRows(const KernelRequest& request, const PlainLayout& layout) {
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain,
                         request.store.Plain(request.in[1]));
  INFER_ASSIGN_OR_RETURN(Tensor rows,
                         Tensor::Allocate(ElementType::kF32, {layout.columns, layout.channels}));
  float* to = rows.mutable_values<float>().data();
  const float* from = plain->values<float>().data();
  for (int64_t column = 0; column < layout.columns; ++column) {
    for (int64_t k = 0; k < layout.channels; ++k)
      *to++ = from[column * layout.column_stride + k * layout.channel_stride];
  }
  return rows;
}

}  // namespace

MadeKernel MakeMatVec(const KernelRequest& request, const Linear& shape) {
  if (!shape.is_pointwise() || shape.pixels() > 1 || shape.weights.groups > 1 ||
      IsTooDeep(shape.weights, 4 * kGroup) || !request.in[1].is_constant())
    return nullptr;
  INFER_ASSIGN_OR_RETURN(auto weights, PanelsOf(request, shape.weights));
  return request.New<MatVec>(request, shape, std::move(weights));
}

MadeKernel MakeSkinnyDense(const KernelRequest& request, const Linear& shape) {
  constexpr int64_t kFew = 4;
  const PlainLayout& layout = shape.weights;
  if (!shape.is_pointwise() || layout.groups > 1 || IsTooDeep(layout, layout.columns))
    return nullptr;
  // Adding up a vector's lanes costs about as much as 32 multiplications.
  const bool skinny = layout.columns <= kFew && layout.channels >= 32 * layout.columns;
  if (!request.in[1].is_constant()) {
    // With few rows, packing the weights would cost more than the product.
    if (layout.channel_stride != 1 || (!skinny && shape.pixels() > kFew)) return nullptr;
    return request.New<SkinnyDense>(request, shape, nullptr);
  }
  if (!skinny) return nullptr;
  INFER_ASSIGN_OR_RETURN(auto weights,
                         FormOf<Tensor>(request, 1, {"columns", {layout.column_stride}},
                                        [&] { return ColumnsAsRows(request, layout); }));
  return request.New<SkinnyDense>(request, shape, std::move(weights));
}

}  // namespace infer
