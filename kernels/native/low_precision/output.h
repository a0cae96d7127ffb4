#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_OUTPUT_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_OUTPUT_H_

#include "kernels/kernel.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/product/epilogue.h"

namespace infer {

// All that a low-precision product does to its sums, but for the bias of bf16 ones. It is one
// conversion, unless an activation other than a clamp parts it in two.
class LowPrecisionOutput {
 public:
  struct Block {
    int64_t pixel = 0;
    int64_t column = 0;
    int64_t rows = 0;
    int64_t columns = 0;
    void* out = nullptr;  // The block's first result.
    int64_t pitch = 0;
    float* spare = nullptr;  // Room for the block in f32, if `needs_spare`. The sums may be there.
    int64_t spare_stride = 0;
  };

  explicit LowPrecisionOutput(const KernelRequest& request);

  bool needs_spare() const { return epilogue_.has_second_pass() && format_ != simd::Format::kF32; }

  // The first conversion, but for where its sums are. `x_scale` is 1 for bf16.
  simd::Conversion Begin(const Call& call, const Block& block, float x_scale) const;
  // What is left after that.
  void Complete(const Block& block) const;

 private:
  simd::Matrix<void*> ResultOf(const Block& block) const {
    return {format_, block.out, block.pitch, op_.last_rounding.value_or(op::Grid())};
  }

  op::QuantizedLinear op_;
  int64_t channels_;
  bool integer_;
  simd::Format format_;
  ElementType residual_type_;
  Epilogue epilogue_;
  simd::ConvertRoutine convert_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_OUTPUT_H_
