#ifndef INFER_KERNELS_PACKING_H_
#define INFER_KERNELS_PACKING_H_

#include <cstddef>
#include <cstdint>
#include "ops/product/block_codes.h"

namespace infer {

// The type of a packed matrix. A micro-kernel goes through a product's depth in steps. In each it
// takes one dword of the left side and `depth` values of every column of the right, so the two
// sides need not be of one width.
struct Packing {
  enum class Element : uint8_t { kF32, kF16, kBf16, kI16, kI8, kU8, kU4, kU2 };

  Element element = Element::kF32;
  int depth = 1;
  // If not zero, the elements are codes. Every block of this many steps is followed by a scale for
  // each column, and then perhaps by a zero point for each.
  int block_steps = 0;
  bool has_zeros = false;
  op::Codebook book = op::Codebook::kIntegers;
  Element reals = Element::kF32;  // Of the scales and zero points. It may be f16 or bf16.
  bool allows_int8 = false;       // As op::BlockDequantize has it.

  static constexpr int BitsOf(Element element) {
    constexpr int kBits[] = {32, 16, 16, 16, 8, 8, 4, 2};
    return kBits[static_cast<int>(element)];
  }
  constexpr int bits() const { return BitsOf(element); }
  // It stands for f32 weights, and is widened to them in the tile.
  constexpr bool is_compact() const {
    return block_steps > 0 || (depth == 1 && element != Element::kF32);
  }
  constexpr int64_t StepBytes(int64_t columns) const { return columns * depth * bits() / 8; }
  // Of the first `steps`, which are whole blocks.
  constexpr int64_t Bytes(int64_t steps, int64_t columns) const {
    const int64_t count = block_steps > 0 ? steps / block_steps * columns * (has_zeros ? 2 : 1) : 0;
    return steps * StepBytes(columns) + count * (BitsOf(reals) / 8);
  }
  bool operator==(const Packing&) const = default;
};

inline constexpr Packing kPackedF32;
inline constexpr Packing kBf16x2 = {Packing::Element::kBf16, 2};
inline constexpr Packing kInt16x2 = {Packing::Element::kI16, 2};
inline constexpr Packing kInt8x4 = {Packing::Element::kI8, 4};

// Where a micro-kernel finds the right side of a product, whose columns come in groups of 16.
struct RightSide {
  const std::byte* data = nullptr;
  int64_t step_bytes = 0;
  int64_t group_bytes = 0;

  // The strides count elements.
  static RightSide OfFloats(const float* data, int64_t row_stride, int64_t group_stride) {
    constexpr int64_t kSize = sizeof(float);
    return {reinterpret_cast<const std::byte*>(data), row_stride * kSize, group_stride * kSize};
  }

  RightSide At(int64_t step, int64_t group) const {
    return {data + step * step_bytes + group * group_bytes, step_bytes, group_bytes};
  }
};

}  // namespace infer

#endif  // INFER_KERNELS_PACKING_H_
