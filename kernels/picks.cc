#include "kernels/picks.h"

#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer {
namespace {

Picks PickSlices(Facts in, int64_t given_axis) {
  const Shape& shape = in[0].shape;
  const int axis = op::WrapAxis(given_axis, shape.rank());
  const int64_t slice = Count(shape, axis + 1, shape.rank());
  const Ints grid = {Count(shape, 0, axis), in[1].count()};
  return {{grid, {shape[axis] * slice, 0}}, {grid, {0, 1}}, {shape[axis]}, {slice}, slice};
}

Picks PickElements(Facts in, int64_t given_axis) {
  const int axis = op::WrapAxis(given_axis, in[0].rank());
  Ints strides = StridesOf(in[0].shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  return {{in[1].shape, strides}, {{in[1].count()}, {1}}, {in[0].shape[axis]}, {stride}, 1};
}

Picks PickByCoordinates(Facts in, int64_t batch_dims) {
  const Shape& shape = in[0].shape;
  const int64_t depth = in[1].dim(-1);
  const Ints grid = {Count(shape, 0, batch_dims), Count(in[1].shape, batch_dims, in[1].rank() - 1)};
  Picks picks = {.bases = {grid, {Count(shape, batch_dims, shape.rank()), 0}},
                 .indices = {{Count(grid)}, {depth}},
                 .slice = Count(shape, batch_dims + depth, shape.rank())};
  op::AppendDims(picks.dims, shape, batch_dims, batch_dims + depth);
  op::AppendDims(picks.strides, StridesOf(shape), batch_dims, batch_dims + depth);
  return picks;
}

Picks Scattering(Picks picks, op::ScatterMode mode) {
  picks.scatter = mode;
  return picks;
}

}  // namespace

std::optional<Picks> Picks::Of(const Op& op, Facts in) {
  if (const auto* gather = op.As<op::Gather>()) return PickSlices(in, gather->axis);
  if (const auto* gather = op.As<op::GatherElements>()) return PickElements(in, gather->axis);
  if (const auto* gather = op.As<op::GatherNd>()) return PickByCoordinates(in, gather->batch_dims);
  if (const auto* scatter = op.As<op::ScatterElements>())
    return Scattering(PickElements(in, scatter->axis), scatter->mode);
  if (const auto* scatter = op.As<op::ScatterNd>())
    return Scattering(PickByCoordinates(in, 0), scatter->mode);
  return std::nullopt;
}

absl::Status IndexOutOfRange(ElementType type, int64_t index, int64_t dim) {
  return Invalid("index ", IsUnsigned(type) ? Piece(static_cast<uint64_t>(index)) : Piece(index),
                 " is out of range for a dimension of ", dim);
}

}  // namespace infer
