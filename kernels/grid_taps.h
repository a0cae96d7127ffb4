#ifndef INFER_KERNELS_GRID_TAPS_H_
#define INFER_KERNELS_GRID_TAPS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "kernels/padding.h"
#include "kernels/resize_taps.h"
#include "ops/sampling/sampling.h"

namespace infer {

// The pixels on one axis that a point of a grid is made of.
struct GridTaps {
  int64_t size = 1;
  int count = 1;
  ResizeTaps::Tap taps[4] = {{0, 1}};

  static GridTaps Of(const op::GridSample& op, double coordinate, int64_t size) {
    using enum op::PadMode;
    if (std::isnan(coordinate)) return {size, 1, {{0, std::numeric_limits<double>::quiet_NaN()}}};
    const auto length = static_cast<double>(size);
    const double unit = (std::clamp(coordinate, -0x1p52 / length, 0x1p52 / length) + 1) / 2;
    const double centre = op.align_corners ? unit * (length - 1) : unit * length - 0.5;
    const op::PadMode modes[] = {kConstant, kEdge, op.align_corners ? kReflect : kSymmetric};
    GridTaps result = {size, 0};
    const auto add = [&](double at, double weight) {
      const int64_t index =
          PaddedIndex(modes[static_cast<int>(op.padding)], static_cast<int64_t>(at), size);
      if (index != kFill) result.taps[result.count++] = {index, weight};
    };
    const double below = std::floor(centre);
    if (op.interpolation == op::Interpolation::kNearest) {
      add(std::nearbyint(centre), 1);
    } else if (op.interpolation == op::Interpolation::kLinear) {
      add(below, 1 - (centre - below));
      add(below + 1, centre - below);
    } else {
      for (int i = -1; i <= 2; ++i) add(below + i, CubicWeight(below + i - centre, -0.75));
    }
    return result;
  }

  std::span<const ResizeTaps::Tap> all() const { return {taps, static_cast<size_t>(count)}; }
};

}  // namespace infer

#endif  // INFER_KERNELS_GRID_TAPS_H_
