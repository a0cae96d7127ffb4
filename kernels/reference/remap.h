#ifndef INFER_KERNELS_REFERENCE_REMAP_H_
#define INFER_KERNELS_REFERENCE_REMAP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/reference/bytes.h"
#include "ops/movement/movement.h"

namespace infer::reference {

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

// A copy in which each axis has its own map from the result's indices to the source's: Pad, and a
// Resize to the nearest element. The axes after `last` are copied whole.
class Remap {
 public:
  Remap(const Fact& source, const Shape& result, int last)
      : from_(source.shape.empty() ? Shape{1} : source.shape),
        to_(result.empty() ? Shape{1} : result),
        last_(last),
        size_(ElementBytes(source)),
        unit_(size_ * Count(to_, last + 1, to_.rank())) {}

  // Promises that the result's [begin, end) on axis `last` map to neighbours, in order.
  void SetStraightRun(int64_t begin, int64_t end) {
    straight_begin_ = begin;
    straight_end_ = end;
  }

  int64_t units() const { return Count(to_, 0, last_ + 1); }
  int64_t unit_bytes() const { return unit_; }

  // Writes the units [begin, end). `source_of(axis, index)` gives an index or kFill.
  template <typename Map>
  void Run(const std::byte* from, const std::byte* fill, std::byte* to, int64_t begin, int64_t end,
           Map source_of) const {
    const int64_t width = to_[last_];
    for (int64_t row = begin / width; row * width < end; ++row) {
      const int64_t source = SourceRow(row, source_of);
      const int64_t stop = std::min(width, end - row * width);
      for (int64_t i = std::max<int64_t>(begin - row * width, 0); i < stop;) {
        const bool straight = i >= straight_begin_ && i < straight_end_;
        const int64_t run = source == kFill ? stop - i
                            : straight      ? std::min(straight_end_, stop) - i
                                            : 1;
        const int64_t column = source == kFill ? kFill : source_of(last_, i);
        std::byte* out = to + (row * width + i) * unit_;
        if (column == kFill) {
          CopyElements(out, fill, size_, run * unit_ / size_, 0);
        } else {
          CopyBytes(out, from + (source + column) * unit_, run * unit_);
        }
        i += run;
      }
    }
  }

 private:
  template <typename Map>
  int64_t SourceRow(int64_t row, Map source_of) const {
    int64_t offset = 0;
    int64_t stride = from_[last_];
    for (int axis = last_ - 1; axis >= 0; --axis) {
      const int64_t index = source_of(axis, row % to_[axis]);
      if (index == kFill) return kFill;
      offset += index * stride;
      stride *= from_[axis];
      row /= to_[axis];
    }
    return offset;
  }

  Shape from_;
  Shape to_;
  int last_;
  int64_t size_;
  int64_t unit_;
  int64_t straight_begin_ = 0;
  int64_t straight_end_ = 0;
};

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_REMAP_H_
