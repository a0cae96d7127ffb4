#ifndef INFER_KERNELS_NATIVE_LOW_PRECISION_INPUT_H_
#define INFER_KERNELS_NATIVE_LOW_PRECISION_INPUT_H_

#include "kernels/kernel.h"
#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/low_precision/interleaved_weights.h"

namespace infer {

// Turns a low-precision product's first operand into what is multiplied: `bytes`, i16 less the zero
// point, or bf16.
class LowPrecisionInput {
 public:
  LowPrecisionInput(const KernelRequest& request, Packing packing,
                    ElementType bytes = ElementType::kU8);

  int64_t element_bytes() const { return static_cast<int64_t>(SizeOf(type_)); }
  // The operand needs no conversion.
  bool is_ready() const { return type_ == (packing_ == kInt8x4 ? bytes_ : ElementType::kBf16); }

  void ExpectBf16() { type_ = ElementType::kBf16; }

  op::Grid GridOf(const Call& call) const {
    using enum op::QuantizedLinear::Operand;
    return packing_ == kBf16x2
               ? op::Grid()
               : op::Grid::At(grid_type_, call.inputs[kXScale], call.inputs[kXZero]);
  }

  // What stands for 0 after the conversion.
  int ZeroOf(const op::Grid& grid) const {
    return packing_ == kInt8x4 ? grid.zero - grid.lowest() + op::Grid{bytes_}.lowest() : 0;
  }

  void Convert(const op::Grid& grid, const void* from, int64_t count, void* to) const;

 private:
  Packing packing_;
  ElementType bytes_;
  ElementType type_;
  ElementType grid_type_;
  simd::ConvertRoutine convert_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_LOW_PRECISION_INPUT_H_
