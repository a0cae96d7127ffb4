#include "ops/movement/indexing.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

absl::Status CheckScatterMode(const Fact& x, ScatterMode mode) {
  if (!IsString(x.type) || mode == ScatterMode::kAssign) return absl::OkStatus();
  return Unsupported("a scatter of strings can only assign them");
}

absl::Status CheckElementIndices(const Fact& x, const Fact& indices, int64_t given_axis) {
  INFER_RETURN_IF_ERROR(CheckInteger(indices, "the indices"));
  if (!x.ranked) return absl::OkStatus();
  INFER_ASSIGN_OR_RETURN(const int axis, CheckedAxis(given_axis, x.rank()));
  INFER_RETURN_IF_ERROR(CheckRank(indices, x.rank(), "the indices"));
  for (int i = 0; i < indices.rank(); ++i) {
    if (i != axis && x.dim(i) != kUnknownDim && indices.dim(i) > x.dim(i)) {
      return Invalid("the indices ", indices.shape, " outgrow the data ", x.shape, " on axis ", i);
    }
  }
  return absl::OkStatus();
}

// The slices of x that rows of coordinates pick.
absl::StatusOr<Fact> PickedSlices(const Fact& x, const Fact& indices, int64_t batch_dims) {
  INFER_RETURN_IF_ERROR(CheckInteger(indices, "the indices"));
  if (batch_dims < 0 || (indices.ranked && batch_dims >= indices.rank())) {
    return Invalid("the indices ", ToString(indices), " have no axis of coordinates after ",
                   batch_dims, " batch axes");
  }
  const int64_t depth = indices.dim(-1);
  if (!x.ranked || depth == kUnknownDim) return Fact::Unranked(x.type);
  if (batch_dims + depth > x.rank()) {
    return Invalid(depth, " coordinates after ", batch_dims, " batch axes are too many for ",
                   x.shape);
  }
  Shape shape;
  AppendDims(shape, indices.shape, 0, indices.rank() - 1);
  for (int i = 0; i < batch_dims; ++i) {
    if (!MayEqual(shape[i], x.dim(i))) {
      return Invalid("the batch axes of ", x.shape, " and ", indices.shape, " differ");
    }
    shape[i] = EitherDim(shape[i], x.dim(i));
  }
  AppendDims(shape, x.shape, batch_dims + depth, x.rank());
  return Fact::Of(x.type, shape);
}

Dims OpenElementIndices(Facts in, int64_t axis) {
  const Dims x = in[0].dims();
  Dims indices = in[1].dims();
  for (int i = 0; i < x.rank(); ++i) Assume(i == WrapAxis(axis, x.rank()) || indices[i] <= x[i]);
  return indices;
}

Dims OpenPickedSlices(Facts in, int64_t batch_dims) {
  const Dims x = in[0].dims();
  Dims slices = in[1].dims();
  const int64_t depth = slices.back().Pin();
  slices.pop_back();
  for (int i = 0; i < batch_dims; ++i) Assume(slices[i] == x[i]);
  slices.Append(x, batch_dims + depth, x.rank());
  return slices;
}

}  // namespace

Inferred Gather::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_RETURN_IF_ERROR(CheckInteger(in[1], "the indices"));
  if (!x.ranked) return One(x.Like());
  INFER_ASSIGN_OR_RETURN(const int at, CheckedAxis(axis, x.rank()));
  if (!in[1].ranked) return One(Fact::Unranked(x.type));
  Shape shape;
  AppendDims(shape, x.shape, 0, at);
  AppendDims(shape, in[1].shape, 0, in[1].rank());
  AppendDims(shape, x.shape, at + 1, x.rank());
  return One(Fact::Of(x.type, shape));
}

OpenShapes Gather::InferOpen(Facts in) const {
  const Dims x = in[0].dims();
  const int at = WrapAxis(axis, x.rank());
  Dims result(x.begin(), x.begin() + at);
  result.Append(in[1].dims(), 0, in[1].rank());
  result.Append(x, at + 1, x.rank());
  return {result};
}

Inferred GatherElements::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckElementIndices(in[0], in[1], axis));
  if (!in[1].ranked && in[0].ranked) return One(Fact::OfRank(in[0].type, in[0].rank()));
  return One(in[1].Like(in[0].type));
}

OpenShapes GatherElements::InferOpen(Facts in) const { return {OpenElementIndices(in, axis)}; }

Inferred GatherNd::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const Fact slices, PickedSlices(in[0], in[1], batch_dims));
  return One(slices);
}

OpenShapes GatherNd::InferOpen(Facts in) const { return {OpenPickedSlices(in, batch_dims)}; }

Inferred ScatterElements::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckScatterMode(in[0], mode));
  INFER_RETURN_IF_ERROR(CheckElementIndices(in[0], in[1], axis));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, in[1].Like(in[0].type), "the updates"));
  return One(in[0].Like());
}

OpenShapes ScatterElements::InferOpen(Facts in) const {
  AssumeShape(in, 2, OpenElementIndices(in, axis));
  return {in[0].dims()};
}

Inferred ScatterNd::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckScatterMode(in[0], mode));
  INFER_ASSIGN_OR_RETURN(const Fact slices, PickedSlices(in[0], in[1], 0));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, slices, "the updates"));
  return One(in[0].Like());
}

OpenShapes ScatterNd::InferOpen(Facts in) const {
  AssumeShape(in, 2, OpenPickedSlices(in, 0));
  return {in[0].dims()};
}

}  // namespace infer::op
