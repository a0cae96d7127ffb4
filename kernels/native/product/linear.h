#ifndef INFER_KERNELS_NATIVE_PRODUCT_LINEAR_H_
#define INFER_KERNELS_NATIVE_PRODUCT_LINEAR_H_

#include <memory>
#include <optional>

#include "kernels/native/product/epilogue.h"
#include "kernels/panel_matrix.h"
#include "kernels/row_kernel.h"
#include "ops/convolution/window.h"
#include "ops/product/quantized.h"

namespace infer {

// An f32 Conv, or a MatMul by one matrix seen as a pointwise Conv over a tall, thin image.
struct Linear {
  int64_t batch = 1;
  op::WindowAxis depth;
  op::WindowAxis height;  // A window with one axis has it here.
  op::WindowAxis width;
  PlainLayout weights;
  op::Activation activation;

  // Nothing for any other request.
  static std::optional<Linear> Of(const KernelRequest& request);
  // The same whatever the operands' types are.
  static std::optional<Linear> Of(const Op& op, Facts in, Isa isa);
  static std::optional<Linear> Of(const op::LinearProduct& product, Facts in, Isa isa);

  int64_t in_channels() const { return weights.groups * weights.channels; }
  int64_t out_channels() const { return weights.groups * weights.columns; }
  int64_t out_rows() const { return batch * depth.out * height.out; }
  int64_t pixels() const { return out_rows() * width.out; }
  double multiplies() const {
    return static_cast<double>(pixels()) * static_cast<double>(out_channels() * weights.rows());
  }
  bool is_planar() const;     // Nothing happens along the depth.
  bool is_pointwise() const;  // Each output pixel reads the input pixel in its place.
};

// The constant weights of `request` in panels: the model's own, or a form made from them.
absl::StatusOr<std::shared_ptr<const PanelMatrix>> PanelsOf(const KernelRequest& request,
                                                            const PlainLayout& layout);

// What the kernels for a Linear share.
class LinearKernel : public RowKernel {
 public:
  Interval InputRows(Interval out) const override { return RowsUnder(shape_.height, out); }
  bool SetOutputPitch(int64_t pitch) override;

 protected:
  LinearKernel(const KernelRequest& request, const Linear& shape, std::string name);

  // Input row `row`, counted through the whole batch.
  const float* InputRow(const Band& band, int64_t row) const {
    return band.in + (row - band.in_first) * rows_.in_size;
  }

  Linear shape_;
  Epilogue epilogue_;
  int64_t pitch_;  // From one output pixel to the next.
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_PRODUCT_LINEAR_H_
