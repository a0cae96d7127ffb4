#include "ops/sampling/sampling.h"

#include <algorithm>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

constexpr int64_t kMostSamples = 1 << 10;

absl::Status CheckHasPixels(const Fact& x) {
  for (int axis = 1; axis + 1 < x.rank(); ++axis) {
    if (x.shape[axis] == 0) return Invalid("there is nothing to sample in ", x.shape);
  }
  return absl::OkStatus();
}

}  // namespace

Inferred RoiAlign::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckFloat(x, "the input"));
  INFER_RETURN_IF_ERROR(CheckRank(x, 4, "the input"));
  INFER_RETURN_IF_ERROR(CheckHasPixels(x));
  INFER_RETURN_IF_ERROR(CheckFloat(in[1], "the boxes"));
  INFER_RETURN_IF_ERROR(CheckShape(in[1], {kUnknownDim, 4}, "the boxes"));
  INFER_RETURN_IF_ERROR(CheckInteger(in[2], "the batch indices"));
  INFER_RETURN_IF_ERROR(CheckShape(in[2], {in[1].dim(0)}, "the batch indices"));
  if (std::min(out_height, out_width) < 1) {
    return Invalid("the output size must be positive, not ", out_height, " by ", out_width);
  }
  if (sampling_ratio < 0 || sampling_ratio > kMostSamples) {
    return Invalid("the sampling ratio must be from 0 to ", kMostSamples, ", not ", sampling_ratio);
  }
  const int64_t boxes = EitherDim(in[1].dim(0), in[2].dim(0));
  return One(Fact::Of(x.type, {boxes, out_height, out_width, x.dim(3)}));
}

OpenShapes RoiAlign::InferOpen(Facts in) const {
  const Dim boxes = in[1].dims()[0];
  AssumeShape(in, 1, {boxes, 4});
  AssumeShape(in, 2, {boxes});
  return {{boxes, out_height, out_width, in[0].dims()[3]}};
}

OpenShapes GridSample::InferOpen(Facts in) const {
  Dims result = in[1].dims();
  Assume(result.front() == in[0].dims().front());
  result.back().Pin();
  result.back() = in[0].dims().back();
  return {result};
}

Inferred CropAndResize::Infer(Facts in) const {
  using enum ElementType;
  INFER_RETURN_IF_ERROR(CheckOptional(in, 0, Fact::OfRank(kF32, 4), "the images"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 1, Fact::Of(kF32, {kUnknownDim, 4}), "the boxes"));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, Fact::Of(kI64, {in[1].dim(0)}), "the box indices"));
  INFER_RETURN_IF_ERROR(CheckShape(in[3], {2}, "the size"));
  INFER_ASSIGN_OR_RETURN(const Fact size, FactFromDims(kF32, in[3]));
  if (in[0].dim(1) == 0 || in[0].dim(2) == 0) return Invalid("the images have no pixels");
  return One(Fact::Of(kF32, {in[1].dim(0), size.dim(0), size.dim(1), in[0].dim(3)}));
}

OpenShapes CropAndResize::InferOpen(Facts in) const {
  const Dim count = in[1].dims()[0];
  AssumeShape(in, 1, {count, 4});
  AssumeShape(in, 2, {count});
  const Dims size = in[3].elements();
  return {{count, size[0], size[1], in[0].dims()[3]}};
}

Inferred GridSample::Infer(Facts in) const {
  const Fact& x = in[0];
  const Fact& grid = in[1];
  INFER_RETURN_IF_ERROR(CheckNumeric(x, "the input"));
  INFER_RETURN_IF_ERROR(CheckFloat(grid, "the grid"));
  INFER_RETURN_IF_ERROR(CheckHasPixels(x));
  if (interpolation > Interpolation::kCubic)
    return Invalid("a grid is sampled nearest, linear or cubic");
  if (!x.ranked && !grid.ranked) return One(x.Like());
  const int rank = x.ranked ? x.rank() : grid.rank();
  if (rank < 3) return Invalid("sampling needs a spatial axis, but the rank is ", rank);
  if (rank > 5) return Unsupported("sampling over ", rank - 2, " axes; the most is 3");
  Fact result = Fact::OfRank(x.type, rank);
  result.shape.front() = x.dim(0);
  result.shape.back() = rank - 2;
  INFER_RETURN_IF_ERROR(CheckShape(grid, result.shape, "the grid"));
  for (int i = 0; i < rank; ++i) result.shape[i] = EitherDim(result.shape[i], grid.dim(i));
  result.shape.back() = x.dim(-1);
  return One(result);
}

}  // namespace infer::op
