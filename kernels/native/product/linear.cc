#include "kernels/native/product/linear.h"

#include <utility>

#include "base/errors.h"
#include "kernels/kernel_home.h"
#include "kernels/weight_store.h"
#include "ops/convolution/convolution.h"
#include "ops/product/matmul.h"

namespace infer {
namespace {

bool DoesNothing(const op::WindowAxis& axis) {
  return axis.size == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.in == axis.out;
}

std::optional<Linear> LinearOf(const op::Conv* conv, const op::MatMul* matmul, Facts in, Isa isa) {
  if ((conv == nullptr && matmul == nullptr) || in[0].count() == 0) return std::nullopt;
  const Fact& x = in[0];
  const Fact& weights = in[1];
  Linear linear;
  if (conv != nullptr) {
    const op::WindowAxes axes = Resolve(conv->window, x.shape);
    linear = {x.shape[0],
              axes[0],
              axes[1],
              axes[2],
              PlainLayout::OfFilter(weights.shape, conv->groups),
              conv->activation};
    if (linear.height.in == 1 && DoesNothing(linear.height)) std::swap(linear.height, linear.width);
  } else {
    if (weights.rank() > 2 || (matmul->transpose_a && x.rank() > 1)) return std::nullopt;
    linear.weights = weights.rank() == 2 ? PlainLayout::OfMatrix(weights.shape, matmul->transpose_b)
                                         : PlainLayout::OfMatrix({weights.shape[0], 1}, false);
    linear.height.in = linear.height.out = x.count() / x.shape.back();
    linear.activation = matmul->activation;
  }
  if (!Epilogue::Supports(isa, linear.activation)) return std::nullopt;
  return linear;
}

}  // namespace

std::optional<Linear> Linear::Of(const KernelRequest& request) {
  return request.in[0].type == ElementType::kF32 ? Of(request.op, request.in, request.cpu.isa)
                                                 : std::nullopt;
}

std::optional<Linear> Linear::Of(const Op& op, Facts in, Isa isa) {
  return LinearOf(op.As<op::Conv>(), op.As<op::MatMul>(), in, isa);
}

std::optional<Linear> Linear::Of(const op::LinearProduct& product, Facts in, Isa isa) {
  return LinearOf(std::get_if<op::Conv>(&product), std::get_if<op::MatMul>(&product), in, isa);
}

bool Linear::is_planar() const { return DoesNothing(depth); }
bool Linear::is_pointwise() const {
  return is_planar() && DoesNothing(height) && DoesNothing(width);
}

absl::StatusOr<std::shared_ptr<const PanelMatrix>> PanelsOf(const KernelRequest& request,
                                                            const PlainLayout& layout) {
  const Fact& weights = request.in[1];
  if (auto stored = request.store.Panels(weights); stored && stored->layout() == layout)
    return stored;
  const auto pack = [&]() -> absl::StatusOr<PanelMatrix> {
    INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Tensor> plain, request.store.Plain(weights));
    return PanelMatrix::Pack(layout, plain->values<float>().data());
  };
  return FormOf<PanelMatrix>(
      request, 1, {"panels", {layout.groups, layout.column_stride}}, pack,
      [](const PanelMatrix& panels, void* plain) { panels.Unpack(static_cast<float*>(plain)); });
}

LinearKernel::LinearKernel(const KernelRequest& request, const Linear& shape, std::string name)
    : shape_(shape),
      epilogue_(request.cpu.isa, shape.activation, shape.out_channels()),
      pitch_(shape.out_channels()) {
  traits_ = {.name = std::move(name),
             .flops = 2 * shape.multiplies(),
             .absorbed = request.in[1].is_constant() ? 0b10U : 0U,
             .in_place = Epilogue::kInPlace};
  rows_ = {.in_count = shape.is_planar() ? shape.batch * shape.depth.in * shape.height.in : 0,
           .out_count = shape.out_rows(),
           .in_size = shape.width.in * shape.in_channels(),
           .out_size = shape.width.out * pitch_,
           .weight_bytes = static_cast<int64_t>(request.in[1].bytes())};
}

bool LinearKernel::SetOutputPitch(int64_t pitch) {
  pitch_ = pitch;
  rows_.out_size = shape_.width.out * pitch;
  return true;
}

}  // namespace infer
