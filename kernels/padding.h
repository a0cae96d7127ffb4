#ifndef INFER_KERNELS_PADDING_H_
#define INFER_KERNELS_PADDING_H_

#include <cstdint>

#include "ops/movement/movement.h"
#include "ops/op.h"

namespace infer {

// The source of an element that takes the fill value.
inline constexpr int64_t kFill = -1;

// Which of `size` elements stands at `index` once they are padded without end.
inline int64_t PaddedIndex(op::PadMode mode, int64_t index, int64_t size) {
  using enum op::PadMode;
  if (index >= 0 && index < size) return index;
  if (mode == kConstant) return kFill;
  if (mode == kEdge || size == 1) return index < 0 ? 0 : size - 1;
  const int64_t mirror = 2 * size - (mode == kReflect ? 2 : 1);
  const int64_t period = mode == kWrap ? size : mirror + (mode == kReflect ? 0 : 1);
  if (index >= period || index < -period) index %= period;
  if (index < 0) index += period;
  return index < size ? index : mirror - index;
}

// One axis of a Pad.
struct PaddedAxis {
  op::PadMode mode = op::PadMode::kConstant;
  int64_t added = 0;    // In front.
  int64_t cropped = 0;  // In front.
  int64_t kept = 1;

  static PaddedAxis Of(op::PadMode mode, int64_t size, int64_t before, int64_t after) {
    const int64_t cropped = before < 0 ? -before : 0;
    return {mode, before + cropped, cropped, size - cropped + (after < 0 ? after : 0)};
  }
  int64_t SourceOf(int64_t index) const {
    const int64_t source = PaddedIndex(mode, index - added, kept);
    return source == kFill ? kFill : source + cropped;
  }
};

}  // namespace infer

#endif  // INFER_KERNELS_PADDING_H_
