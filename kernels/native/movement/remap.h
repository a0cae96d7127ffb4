#ifndef INFER_KERNELS_NATIVE_MOVEMENT_REMAP_H_
#define INFER_KERNELS_NATIVE_MOVEMENT_REMAP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/sizes.h"
#include "kernels/native/movement/mover.h"
#include "kernels/padding.h"
#include "ops/fact.h"

namespace infer {

// A copy in which each axis has its own map from the result's indices to the source's: Pad, and a
// Resize to the nearest element. The axes after `last` are copied whole.
class Remap {
 public:
  Remap(const Fact& source, const Shape& result, int last)
      : from_(source.shape.empty() ? Shape{1} : source.shape),
        to_(result.empty() ? Shape{1} : result),
        last_(last),
        size_(static_cast<int64_t>(SizeOf(source.type))),
        unit_(size_ * Count(to_, last + 1, to_.rank())) {}

  // Promises that the result's [begin, end) on axis `last` map to neighbours, in order.
  void SetStraightRun(int64_t begin, int64_t end) {
    straight_begin_ = begin;
    straight_end_ = std::max(begin, end);
  }

  // The same for the axis before it.
  void SetStraightRows(int64_t begin, int64_t end) {
    straight_rows_begin_ = begin;
    straight_rows_end_ = end;
  }

  // Promises that all outside the straight run is kFill.
  void SetConstantMargins() { constant_margins_ = true; }

  int64_t units() const { return Count(to_, 0, last_ + 1); }
  int64_t unit_bytes() const { return unit_; }

  // Writes the units [begin, end). `source_of(axis, index)` gives an index or kFill.
  template <typename Map>
  void Run(const std::byte* from, const std::byte* fill, std::byte* to, int64_t begin, int64_t end,
           Map source_of) const {
    const int64_t width = to_[last_];
    int64_t before = kFill;  // The source of the row before, if this call wrote all of it.
    for (int64_t row = begin / width; row * width < end; ++row) {
      const int64_t source = SourceRow(row, source_of);
      const int64_t start = std::max<int64_t>(begin - row * width, 0);
      const int64_t stop = std::min(width, end - row * width);
      std::byte* out = to + row * width * unit_;
      if (const int64_t rows = start == 0 && source != kFill ? StraightRows(row, end / width) : 0;
          rows > 1) {
        CopyRows(from + source * unit_, fill, out, rows, source_of);
        row += rows - 1;
        before = kFill;
        continue;
      }
      if (source == kFill) {
        CopyLine(out + start * unit_, fill, size_, (stop - start) * unit_ / size_, 0);
      } else if (source == before) {
        CopyLine(out, out - width * unit_, unit_, stop, unit_);
      } else {
        const int64_t first = std::clamp(straight_begin_, start, stop);
        const int64_t after = std::clamp(straight_end_, start, stop);
        const std::byte* in = from + source * unit_;
        Pick(in, fill, out, start, first, source_of);
        if (first < after)
          CopyLine(out + first * unit_, in + source_of(last_, first) * unit_, unit_, after - first,
                   unit_);
        Pick(in, fill, out, after, stop, source_of);
      }
      before = start == 0 ? source : kFill;
    }
  }

 private:
  // How many rows from `row` on, and before `end`, come from neighbours and fit in the cache.
  int64_t StraightRows(int64_t row, int64_t end) const {
    const int64_t index = last_ > 0 ? row % to_[last_ - 1] : -1;
    if (index < straight_rows_begin_) return 0;
    return std::min({straight_rows_end_ - index, end - row, (16 << 10) / (to_[last_] * unit_)});
  }

  template <typename Map>
  void CopyRows(const std::byte* in, const std::byte* fill, std::byte* out, int64_t rows,
                Map source_of) const {
    const int64_t pitch = to_[last_] * unit_;
    const int64_t in_pitch = from_[last_] * unit_;
    const int64_t first = std::clamp<int64_t>(straight_begin_, 0, to_[last_]);
    const int64_t after = std::clamp(straight_end_, first, to_[last_]);
    // A constant is everywhere outside the run, or else nowhere.
    const bool fills =
        after - first < to_[last_] && source_of(last_, first > 0 ? 0 : after) == kFill;
    if (fills) CopyLine(out, fill, size_, rows * pitch / size_, 0);
    for (int64_t i = 0; !fills && i < to_[last_]; ++i) {
      if (i == first) i = after;
      if (i < to_[last_])
        CopySpaced(out + i * unit_, pitch, in + source_of(last_, i) * unit_, in_pitch, unit_, rows);
    }
    if (first < after)
      CopySpaced(out + first * unit_, pitch, in + source_of(last_, first) * unit_, in_pitch,
                 (after - first) * unit_, rows);
  }

  template <typename Map>
  void Pick(const std::byte* in, const std::byte* fill, std::byte* out, int64_t begin, int64_t end,
            Map source_of) const {
    if (constant_margins_ && end - begin >= 16) {
      CopyLine(out + begin * unit_, fill, size_, (end - begin) * unit_ / size_, 0);
      return;
    }
    WithUnitCopy(unit_, [=, this, unit = unit_, last = last_](auto copy) {
      for (int64_t i = begin; i < end; ++i) {
        if (const int64_t column = source_of(last, i); column != kFill || unit == size_) {
          copy(out + i * unit, column != kFill ? in + column * unit : fill);
        } else {
          CopyLine(out + i * unit, fill, size_, unit / size_, 0);
        }
      }
    });
  }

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
  int64_t straight_rows_begin_ = 0;
  int64_t straight_rows_end_ = 0;
  bool constant_margins_ = false;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_MOVEMENT_REMAP_H_
