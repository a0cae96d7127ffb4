#include "kernels/native/narrow_input.h"

#include <cstring>

namespace infer {

NarrowInput::NarrowInput(const KernelRequest& request, Word word)
    : word_(word),
      type_(request.in[op::NarrowLinear::kX].type),
      grid_type_(word == Word::kBf16 ? ElementType::kU8
                                     : request.in[op::NarrowLinear::kXZero].type),
      convert_(simd::ConvertRoutineFor(request.isa)) {}

void NarrowInput::Convert(const op::Grid& grid, const void* from, int64_t count, void* to) const {
  using enum simd::Format;
  if (is_ready()) {
    std::memcpy(to, from, count * element_bytes());
    return;
  }
  simd::Conversion conversion = {.columns = count,
                                 .in = {simd::FormatOf(type_), from, 0, grid},
                                 .out = {word_ == Word::kBf16 ? kBf16 : kCentred, to, 0, grid}};
  if (word_ == Word::kBytes)
    conversion.out = {kByte, to, 0, {ElementType::kU8, grid.scale, ZeroOf(grid)}};
  convert_(conversion);
}

}  // namespace infer
