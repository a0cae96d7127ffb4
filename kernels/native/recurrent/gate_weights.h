#ifndef INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_
#define INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_

#include <cstdint>
#include <memory>

#include "kernels/kernel.h"
#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/panel_matrix.h"

namespace infer {

// Some gates of a Recurrent's constant w or r, ready to multiply by.
class GateWeights {
 public:
  // The rows [first, first + count) of an operand.
  static absl::StatusOr<GateWeights> Pack(const KernelRequest& request, int operand, int64_t first,
                                          int64_t count);

  // From one row of a result to the next.
  int64_t pitch() const { return panels_->panels() * panels_->width(); }

  // out = in @ weights + bias, for dense rows of `in`. `bias` may be null. `taps` is scratch, with
  // room for a row of `in`.
  void Apply(const float* in, int64_t rows, const float* bias, ResizeTaps::Tap* taps,
             float* out) const;

 private:
  GateWeights(Isa isa, std::shared_ptr<const PanelMatrix> panels);

  std::shared_ptr<const PanelMatrix> panels_;
  MacroKernel gemm_;
  simd::BlendRoutine blend_;
  simd::BinaryRoutine add_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_
