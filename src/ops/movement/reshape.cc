#include "ops/movement/reshape.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

Inferred ViewOf(const Fact& x, const Shape& shape) {
  if (!x.value) return One(Fact::Of(x.type, shape));
  INFER_ASSIGN_OR_RETURN(const Tensor value, x.value.Reshaped(shape));
  return One(Fact::Of(value));
}

// What a view gives when only the number of axes that it adds or drops may be known.
Inferred WithUnknownAxes(const Fact& x, int64_t count, int64_t sign) {
  if (!x.ranked || count == kUnknownDim) return One(Fact::Unranked(x.type));
  if (x.rank() + sign * count < 0) return Invalid("cannot drop ", count, " axes of ", x.shape);
  return One(Fact::OfRank(x.type, x.rank() + sign * count));
}

}  // namespace

Inferred ShapeOf::Infer(Facts in) const {
  const Fact& x = in[0];
  const Shape shape = {x.ranked ? x.rank() : kUnknownDim};
  if (!x.is_static()) return One(Fact::Of(ElementType::kI64, shape));
  INFER_ASSIGN_OR_RETURN(const Tensor dims, Tensor::Copy(x.shape, shape));
  return One(Fact::Of(dims));
}

OpenShapes ShapeOf::InferOpen(Facts in) const { return {{Dim(in[0].rank())}}; }

Inferred Reshape::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_ASSIGN_OR_RETURN(const int64_t rank, IntListLength(in[1], "the shape"));
  if (!in[1].value)
    return One(rank == kUnknownDim ? Fact::Unranked(x.type) : Fact::OfRank(x.type, rank));

  const Shape given = IntsOf(in[1].value);
  Shape shape = given;
  // A kept dimension is on both sides, so it is left out of both: it may be unknown, or zero.
  Fact source = x.Like();
  Shape target;
  int free_axis = -1;
  bool keeps_zero = false;
  for (int i = 0; i < rank; ++i) {
    if (given[i] == 0 && zero_keeps_dim) {
      if (x.ranked && i >= x.rank()) return Invalid(x.shape, " has no dimension ", i, " to keep");
      shape[i] = x.dim(i);
      keeps_zero |= shape[i] == 0;
      if (x.ranked) source.shape[i] = 1;
    } else if (given[i] == -1 && free_axis < 0) {
      free_axis = i;
    } else {
      target.push_back(given[i]);
    }
  }
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(target));
  if (free_axis >= 0 && count == 0) return Invalid("the shape ", given, " has both 0 and -1");
  if (!source.is_static()) return ViewOf(x, shape);
  const bool fits = free_axis >= 0 ? source.count() % count == 0 : source.count() == count;
  if (!fits && !keeps_zero && x.is_static())
    return Invalid("cannot reshape ", x.shape, " to ", given);
  if (free_axis >= 0)
    shape[free_axis] = fits ? source.count() / count : keeps_zero ? 0 : kUnknownDim;
  return ViewOf(x, shape);
}

OpenShapes Reshape::InferOpen(Facts in) const {
  Dims source = in[0].dims();
  Dims result = in[1].elements();
  Dim count = 1;
  Dim* free = nullptr;
  bool keeps_zero = false;
  for (int i = 0; i < result.rank(); ++i) {
    if (zero_keeps_dim && result[i] == 0) {
      result[i] = std::exchange(source[i], 1);
      keeps_zero |= result[i].Is(0);
    } else if (result[i] == -1) {
      free = &result[i];
    } else {
      count *= result[i];
    }
  }
  if (free != nullptr) count *= * free = source.Product() / count;
  const bool fits = source.Product() == count;
  if (!fits && keeps_zero && free != nullptr) *free = 0;
  return {result};
}

Inferred Squeeze::Infer(Facts in) const {
  const Fact& x = in[0];
  Shape shape;
  if (!in.has(1)) {
    if (!x.is_static()) return One(Fact::Unranked(x.type));
    for (const int64_t dim : x.shape) {
      if (dim != 1) shape.push_back(dim);
    }
    return ViewOf(x, shape);
  }
  INFER_ASSIGN_OR_RETURN(const int64_t count, IntListLength(in[1], "the axes"));
  if (!x.ranked || !in[1].value) return WithUnknownAxes(x, count, -1);
  INFER_ASSIGN_OR_RETURN(const Ints axes, CheckedAxes(IntsOf(in[1].value), x.rank()));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(x.shape[axis]);
    } else if (!MayEqual(x.shape[axis], 1)) {
      return Invalid("cannot squeeze axis ", axis, " of ", x.shape);
    }
  }
  return ViewOf(x, shape);
}

OpenShapes Squeeze::InferOpen(Facts in) const {
  Dims x = in[0].dims();
  if (in.has(1)) {
    Ints axes = *CheckedAxes(in[1].elements().Pin(), x.rank());
    std::ranges::sort(axes, std::greater());
    for (const int64_t axis : axes) x.erase(x.begin() + axis);
  } else {
    x.erase(std::remove(x.begin(), x.end(), Dim(1)), x.end());
  }
  return {x};
}

Inferred Unsqueeze::Infer(Facts in) const {
  const Fact& x = in[0];
  INFER_ASSIGN_OR_RETURN(const int64_t count, IntListLength(in[1], "the axes"));
  if (!x.ranked || !in[1].value) return WithUnknownAxes(x, count, 1);
  INFER_ASSIGN_OR_RETURN(const Ints axes,
                         CheckedAxes(IntsOf(in[1].value), static_cast<int>(x.rank() + count)));
  Shape shape = Shape::Filled(x.rank() + count, 0);
  for (const int64_t axis : axes) shape[axis] = 1;
  int next = 0;
  for (int64_t& dim : shape) {
    if (dim == 0) dim = x.shape[next++];
  }
  return ViewOf(x, shape);
}

OpenShapes Unsqueeze::InferOpen(Facts in) const {
  Dims x = in[0].dims();
  Ints axes = *CheckedAxes(in[1].elements().Pin(), static_cast<int>(x.rank() + in[1].count()));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x.insert(x.begin() + axis, 1);
  return {x};
}

}  // namespace infer::op
