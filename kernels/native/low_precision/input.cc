#include "kernels/native/low_precision/input.h"

#include <cstring>

namespace infer {

LowPrecisionInput::LowPrecisionInput(const KernelRequest& request, Packing packing,
                                     ElementType bytes)
    : packing_(packing),
      bytes_(bytes),
      type_(request.in[op::QuantizedLinear::kX].type),
      grid_type_(packing == kBf16x2 ? ElementType::kU8
                                    : request.in[op::QuantizedLinear::kXZero].type),
      convert_(simd::ConvertRoutineFor(request.cpu.isa)) {}

void LowPrecisionInput::Convert(const op::Grid& grid, const void* from, int64_t count,
                                void* to) const {
  using enum simd::Format;
  if (is_ready()) {
    std::memcpy(to, from, count * element_bytes());
    return;
  }
  simd::Conversion conversion = {.columns = count,
                                 .in = {simd::FormatOf(type_), from, 0, grid},
                                 .out = {packing_ == kBf16x2 ? kBf16 : kCentred, to, 0, grid}};
  if (packing_ == kInt8x4) conversion.out = {kByte, to, 0, {bytes_, grid.scale, ZeroOf(grid)}};
  convert_(conversion);
}

}  // namespace infer
