#include "ops/movement/indexing.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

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

Inferred GatherElements::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckElementIndices(in[0], in[1], axis));
  if (!in[1].ranked && in[0].ranked) return One(Fact::OfRank(in[0].type, in[0].rank()));
  return One(in[1].Like(in[0].type));
}

Inferred GatherNd::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const Fact slices, PickedSlices(in[0], in[1], batch_dims));
  return One(slices);
}

Inferred ScatterElements::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckElementIndices(in[0], in[1], axis));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, in[1].Like(in[0].type), "the updates"));
  return One(in[0].Like());
}

Inferred ScatterNd::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const Fact slices, PickedSlices(in[0], in[1], 0));
  INFER_RETURN_IF_ERROR(CheckOptional(in, 2, slices, "the updates"));
  return One(in[0].Like());
}

}  // namespace infer::op
