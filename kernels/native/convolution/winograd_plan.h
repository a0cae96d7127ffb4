#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_PLAN_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_PLAN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "kernels/native/product/linear.h"

namespace infer {

// How one axis of a convolution is computed.
struct WinogradAxis {
  int points = 1;  // 1 if the axis is not transformed.
  int outputs = 1;
  // With a stride, the taps fall into that many filters of stride 1, each over its own rows.
  int phases = 1;

  bool transformed() const { return points > 1; }
  int taps() const { return points - outputs + 1; }
};

// Either the width is transformed, and perhaps the height, both with stride 1; or only the height
// is, and each of its points is an ordinary convolution along the width. The second kind works on
// whole rows, so it suits any number of channels, and strides too.
struct WinogradPlan {
  WinogradAxis height;
  WinogradAxis width;

  int64_t points() const { return int64_t{height.points} * width.points; }
  // Of the product at each point.
  int64_t Depth(const Linear& shape) const {
    return height.phases * (width.transformed() ? 1 : shape.width.size) * shape.in_channels();
  }
  int64_t TileRows(const Linear& shape) const { return CeilDiv(shape.height.out, height.outputs); }
  int64_t TileColumns(const Linear& shape) const { return CeilDiv(shape.width.out, width.outputs); }
  int64_t Tiles(const Linear& shape) const {
    return shape.batch * TileRows(shape) * TileColumns(shape);
  }
  // With a tile's outputs: "winograd 4x4", or along the height alone "winograd 4".
  std::string Name() const;
};

// Room for each of four sizes of tile down, with each across or with none.
using WinogradPlans = absl::InlinedVector<WinogradPlan, 20>;

// Every plan that can compute `shape` with an error that is still small.
WinogradPlans WinogradPlansFor(const Linear& shape);

// The plan that a model of the CPU finds fastest, if it clearly beats the direct product. A larger
// tile saves more multiplications but has larger weights, which may have to come from memory.
std::optional<WinogradPlan> ChooseWinogradPlan(const Linear& shape, const Cpu& cpu);

// That model's time for the plan, over its time for the direct product.
double CostOverDirect(const Linear& shape, const WinogradPlan& plan, const Cpu& cpu);

// The request's constant weights at each point: a matrix of points() * Depth() rows.
absl::StatusOr<std::shared_ptr<const PanelMatrix>> WinogradWeights(const KernelRequest& request,
                                                                   const Linear& shape,
                                                                   const WinogradPlan& plan);

MadeKernel MakeWinograd(const KernelRequest& request, const Linear& shape,
                        const WinogradPlan& plan);

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_WINOGRAD_PLAN_H_
