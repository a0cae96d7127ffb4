#ifndef INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_
#define INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/kernel.h"
#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/product/macro_kernel.h"
#include "kernels/native/sampling/blend_simd.h"
#include "kernels/panel_matrix.h"
#include "kernels/range_kernel.h"

namespace infer {

// Some gates of a Recurrent's w or r, ready to multiply by.
class GateWeights {
 public:
  // The rows [first, first + count) of an operand, which will meet `rows` rows in a Run. For one
  // that is fed, it may add a phase to `kernel`.
  static absl::StatusOr<GateWeights> Of(const KernelRequest& request, int operand, int64_t first,
                                        int64_t count, int64_t rows, RangeKernel& kernel);

  // From one row of a result to the next.
  int64_t pitch() const { return RoundUp(columns_, width_); }

  // out = in @ weights + bias, for dense rows of `in`. `bias` may be null. `taps` is scratch, with
  // room for a row of `in`.
  void Apply(const Call& call, const float* in, int64_t rows, const float* bias,
             ResizeTaps::Tap* taps, float* out) const;

 private:
  GateWeights(Isa isa, int operand, int64_t first, int64_t columns, int64_t depth);

  void ApplyToNonZeros(const float* in, const float* bias, ResizeTaps::Tap* taps, float* out) const;

  int operand_;
  int64_t first_;
  int64_t columns_;
  int64_t depth_;
  int64_t width_;  // Of a panel.
  // A constant has the first, and an operand that is packed in each Run the second.
  std::shared_ptr<const PanelMatrix> panels_;
  std::optional<Region<float>> packed_;
  MacroKernel gemm_;
  simd::DotRoutine dot_;
  simd::BlendRoutine blend_;
  simd::BinaryRoutine add_;
};

// Adds a phase that packs a fed operand, from its element `first` on, into panels of that width. In
// `layout` each column is one run.
Region<float> AddPacking(RangeKernel& kernel, Isa isa, int operand, int64_t first,
                         const PlainLayout& layout, int64_t width);

// Whether that costs less than it saves on so many rows.
constexpr bool PaysToPack(int64_t rows) { return rows > 3; }

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_RECURRENT_GATE_WEIGHTS_H_
