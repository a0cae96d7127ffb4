#ifndef INFER_KERNELS_PACKED_REALS_H_
#define INFER_KERNELS_PACKED_REALS_H_

#include <bit>
#include <cstdint>

#include "base/elements.h"
#include "kernels/packing.h"

// Reals in panels, which are f32, f16 or bf16.

namespace infer {

constexpr Packing::Element PackedElementOf(ElementType type) {
  using enum Packing::Element;
  return type == ElementType::kF16 ? kF16 : type == ElementType::kBf16 ? kBf16 : kF32;
}

inline float PackedRealAt(Packing::Element element, const void* data, int64_t index) {
  if (element == Packing::Element::kF32) return static_cast<const float*>(data)[index];
  const uint16_t bits = static_cast<const uint16_t*>(data)[index];
  return element == Packing::Element::kF16 ? ToFloat(Float16{bits})
                                           : std::bit_cast<float>(uint32_t{bits} << 16);
}

// For a value that the type holds exactly.
inline uint16_t ExactBf16(float value) {
  return static_cast<uint16_t>(std::bit_cast<uint32_t>(value) >> 16);
}
inline uint16_t ExactF16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & 0x7fffffff;
  // Below 2^-14, the last bit of a half is worth as much as that of the smallest f16.
  const uint32_t tiny = std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x3ff;
  return static_cast<uint16_t>((bits ^ size) >> 16 |
                               (size < 113U << 23 ? tiny : (size - (112U << 23)) >> 13));
}

// Finds the narrowest type that holds some values exactly. Models are trained in 16 bits, and
// exporters often widen them.
class NarrowestReal {
 public:
  void Add(float value) {
    const uint32_t size = std::bit_cast<uint32_t>(value) & 0x7fffffff;
    const auto magnitude = std::bit_cast<float>(size);
    // The sum rounds to a multiple of 2^-24. It would take a subnormal f32 for zero.
    const auto rounded = std::bit_cast<uint32_t>((magnitude + 0.5F) - 0.5F);
    not_bf16_ |= size & 0xffff;
    not_f16_ |=
        (size & 0x1fff) | (size >= 143U << 23 ? 1 : 0) | (size < 113U << 23 ? rounded ^ size : 0);
  }
  Packing::Element element() const {
    using enum Packing::Element;
    return not_bf16_ == 0 ? kBf16 : not_f16_ == 0 ? kF16 : kF32;
  }

 private:
  uint32_t not_bf16_ = 0;
  uint32_t not_f16_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_PACKED_REALS_H_
