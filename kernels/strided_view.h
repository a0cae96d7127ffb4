#ifndef INFER_KERNELS_STRIDED_VIEW_H_
#define INFER_KERNELS_STRIDED_VIEW_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/sizes.h"

namespace infer {

// Where the elements of a shape lie in memory, counted in row-major order. Axes of size 1 are
// dropped and neighbours that step evenly are merged, so that runs are as long as they can be.
class StridedView {
 public:
  StridedView(const Ints& dims, const Ints& strides, int64_t origin = 0);

  // A dense tensor of `shape`, read as if it had the shape `target`.
  static StridedView Broadcast(const Shape& shape, const Shape& target) {
    return {target, BroadcastStrides(shape, target)};
  }

  // After merging. There is at least one axis.
  const Ints& dims() const { return dims_; }
  const Ints& strides() const { return strides_; }
  int64_t size() const { return Count(dims_); }
  int64_t step() const { return strides_.back(); }

  int64_t OffsetOf(int64_t index) const;

  // Covers the elements [first, first + count) with calls to `body(done, offset, length)`: after
  // `done` of them come `length` more, from `offset` on and step() apart.
  template <typename Body>
  void ForEachRun(int64_t first, int64_t count, Body body) const {
    if (count <= 0) return;
    const int last = dims_.rank() - 1;
    if (last == 0) return body(0, origin_ + first * step(), count);
    const int64_t* dims = dims_.data();
    const int64_t* strides = strides_.data();
    int64_t at[kMostAxes];
    int64_t row = origin_;
    int64_t column = first % dims[last];
    first /= dims[last];
    for (int axis = last - 1; axis >= 0; --axis) {
      at[axis] = first % dims[axis];
      first /= dims[axis];
      row += at[axis] * strides[axis];
    }
    for (int64_t done = 0; done < count; column = 0) {
      const int64_t length = std::min(dims[last] - column, count - done);
      body(done, row + column * strides[last], length);
      done += length;
      for (int axis = last - 1; axis >= 0; --axis) {
        row += strides[axis];
        if (++at[axis] < dims[axis]) break;
        row -= dims[axis] * strides[axis];
        at[axis] = 0;
      }
    }
  }

  // Calls `body(done, offset)` for each of the same elements.
  template <typename Body>
  void ForEach(int64_t first, int64_t count, Body body) const {
    ForEachRun(first, count, [&, stride = step()](int64_t done, int64_t offset, int64_t length) {
      for (int64_t i = 0; i < length; ++i) body(done + i, offset + i * stride);
    });
  }

 private:
  // Every axis that is left at least doubles the size.
  static constexpr int kMostAxes = std::bit_width(uint64_t{kMaxElements});

  Ints dims_;
  Ints strides_;
  int64_t origin_;
};

}  // namespace infer

#endif  // INFER_KERNELS_STRIDED_VIEW_H_
