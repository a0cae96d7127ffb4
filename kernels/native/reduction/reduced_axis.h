#ifndef INFER_KERNELS_NATIVE_REDUCTION_REDUCED_AXIS_H_
#define INFER_KERNELS_NATIVE_REDUCTION_REDUCED_AXIS_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/sizes.h"

namespace infer {

// A shape as [outer, length, inner], whose middle axis is reduced.
struct ReducedAxis {
  int64_t outer;
  int64_t length;
  int64_t inner;

  // Nothing unless the sorted `axes` are neighbours, apart from those of size 1.
  static std::optional<ReducedAxis> Of(const Shape& shape, Ints axes) {
    axes.erase(
        std::remove_if(axes.begin(), axes.end(), [&](int64_t axis) { return shape[axis] == 1; }),
        axes.end());
    const int64_t first = axes.empty() ? 0 : axes.front();
    const int64_t end = axes.empty() ? 0 : axes.back() + 1;
    int64_t length = 1;
    for (const int64_t axis : axes) length *= shape[axis];
    if (Count(shape, first, end) != length) return std::nullopt;
    return ReducedAxis{Count(shape, 0, first), length, Count(shape, end, shape.rank())};
  }
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_REDUCTION_REDUCED_AXIS_H_
