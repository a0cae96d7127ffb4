#include "ops/movement/movement.h"

#include <algorithm>
#include <cmath>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

// The axes that operand `index` lists, or the first `count` if it is left out.
Ints AxesOrFirst(Facts in, int index, int64_t count) {
  return in.has(index) ? in[index].elements().Pin() : IdentityPermutation(static_cast<int>(count));
}

template <typename Int>
SliceAxisOf<Int> SliceOf(Int dim, Int start, Int end, Int step) {
  if (dim == 0) return {0, 1, 0};
  if (start < 0) start += dim;
  if (end < 0) end += dim;
  step = std::clamp<Int>(step, -dim, dim);
  const Int last = step > 0 ? dim : dim - 1;
  start = std::clamp<Int>(start, 0, last);
  end = std::clamp<Int>(end, step > 0 ? 0 : -1, last);
  const Int distance = step > 0 ? end - start : start - end;
  if (distance <= 0) return {0, 1, 0};
  const Int count = (distance - 1) / (step > 0 ? step : -step) + 1;
  return {start, step == 1 || count > 1 ? step : 1, count};
}

absl::StatusOr<int64_t> PaddedDim(PadMode mode, int64_t dim, int64_t before, int64_t after) {
  if (std::min(before, after) < -kMaxElements || std::max(before, after) > kMaxElements) {
    return Invalid("the pads ", before, " and ", after, " are too large");
  }
  if (dim == kUnknownDim) return dim;
  const int64_t padded = dim + before + after;
  if (padded < 0) return Invalid("the pads ", before, " and ", after, " crop more than ", dim);
  const int64_t kept = dim + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  if (mode != PadMode::kConstant && kept <= 0 && padded > 0) {
    return Invalid("the pads ", before, " and ", after,
                   " have nothing to repeat in a dimension of ", dim);
  }
  return padded;
}

absl::StatusOr<int64_t> RangeLength(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const double step = RealAt(delta, 0);
  if (step == 0) return Invalid("a range's step is 0");
  double length = std::ceil((RealAt(limit, 0) - RealAt(start, 0)) / step);
  if (IsInteger(start.type())) {
    // Unsigned differences are exact over the whole range of both 64-bit types.
    const uint64_t bias = IsUnsigned(start.type()) ? 0 : uint64_t{1} << 63;
    const uint64_t low = IntegerAt(step > 0 ? start : limit, 0) + bias;
    const uint64_t high = IntegerAt(step > 0 ? limit : start, 0) + bias;
    const auto stride = static_cast<uint64_t>(IntegerAt(delta, 0));
    const uint64_t count = high > low ? (high - low - 1) / (step > 0 ? stride : -stride) + 1 : 0;
    length = static_cast<double>(count);
  }
  if (std::isnan(length) || length > static_cast<double>(kMaxElements)) {
    return Invalid("the range from ", RealAt(start, 0), " to ", RealAt(limit, 0), " by ", step,
                   " is too long");
  }
  return static_cast<int64_t>(std::max(length, 0.0));
}

}  // namespace

Ints Transpose::PermFor(int rank) const {
  Ints result = perm;
  for (int64_t& axis : result) axis = WrapAxis(axis, rank);
  for (int axis = rank - 1; perm.empty() && axis >= 0; --axis) result.push_back(axis);
  return result;
}

Inferred Transpose::Infer(Facts in) const {
  const Fact& x = in[0];
  if (!perm.empty()) {
    INFER_RETURN_IF_ERROR(CheckRank(x, perm.rank(), "the transposed operand"));
    INFER_RETURN_IF_ERROR(CheckedAxes(perm, perm.rank()).status());
  }
  if (!x.ranked) return One(perm.empty() ? x.Like() : Fact::OfRank(x.type, perm.rank()));
  return One(Fact::Of(x.type, Permuted(x.shape, PermFor(x.rank()))));
}

OpenShapes Transpose::InferOpen(Facts in) const {
  return {in[0].dims().Permuted(PermFor(in[0].rank()))};
}

Inferred Concat::Infer(Facts in) const {
  Fact result = Fact::Unranked(in[0].type);
  int at = 0;
  int64_t total = 0;
  for (int i = 0; i < in.size(); ++i) {
    if (!in.has(i)) return Invalid("Concat lacks operand ", i);
    const Fact& part = in[i];
    INFER_RETURN_IF_ERROR(CheckType(part, result.type, "each part"));
    if (part.ranked && !result.ranked) {
      INFER_ASSIGN_OR_RETURN(at, CheckedAxis(axis, part.rank()));
      result = Fact::OfRank(part.type, part.rank());
    }
    INFER_RETURN_IF_ERROR(CheckShape(part, result.shape, "each part"));
    for (int j = 0; j < part.rank(); ++j) {
      if (j != at) result.shape[j] = EitherDim(result.shape[j], part.shape[j]);
    }
    if (total == kUnknownDim || part.dim(at) == kUnknownDim) {
      total = kUnknownDim;
    } else {
      INFER_ASSIGN_OR_RETURN(total, CheckedAdd(total, part.dim(at)));
    }
  }
  if (result.ranked) result.shape[at] = total;
  return One(result);
}

OpenShapes Concat::InferOpen(Facts in) const {
  Dims result = in[0].dims();
  Dim total = 0;
  for (int i = 0; i < in.size(); ++i) {
    total += result.At(axis) = in[i].dims().At(axis);
    AssumeShape(in, i, result);
  }
  result.At(axis) = total;
  return {result};
}

SliceAxes Slice::Resolve(Facts in) {
  SliceAxes result;
  for (const int64_t dim : in[0].shape) result.push_back({0, 1, dim});
  const Ints axes = AxesOrFirst(in, 3, in[1].count());
  for (int i = 0; i < axes.rank(); ++i) {
    SliceAxis& axis = result[WrapAxis(axes[i], in[0].rank())];
    if (axis.count == kUnknownDim) continue;
    axis = SliceOf<int64_t>(axis.count, IntegerAt(in[1].value, i), IntegerAt(in[2].value, i),
                            in.has(4) ? IntegerAt(in[4].value, i) : 1);
  }
  return result;
}

absl::InlinedVector<SliceAxisOf<Dim>, kInlineRank> Slice::ResolveOpen(Facts in) {
  absl::InlinedVector<SliceAxisOf<Dim>, kInlineRank> result;
  for (const Dim& dim : in[0].dims()) result.push_back({0, 1, dim});
  const Ints axes = AxesOrFirst(in, 3, in[1].count());
  const Dims starts = in[1].elements();
  const Dims ends = in[2].elements();
  const Ints steps = in.has(4) ? in[4].elements().Pin() : Ints::Filled(axes.size(), 1);
  for (int i = 0; i < axes.rank(); ++i) {
    SliceAxisOf<Dim>& axis = result[WrapAxis(axes[i], in[0].rank())];
    axis = SliceOf<Dim>(axis.count, starts[i], ends[i], steps[i]);
  }
  return result;
}

Inferred Slice::Infer(Facts in) const {
  constexpr std::string_view kLists[] = {"the starts", "the ends", "the axes", "the steps"};
  int64_t count = kUnknownDim;
  bool constant = true;
  for (int i = 1; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    INFER_ASSIGN_OR_RETURN(const int64_t length, IntListLength(in[i], kLists[i - 1]));
    if (!MayEqual(length, count))
      return Invalid(kLists[i - 1], " have ", length, " entries, not ", count);
    count = EitherDim(count, length);
    constant = constant && in[i].value;
  }
  if (in.has(4) && in[4].value && std::ranges::count(IntsOf(in[4].value), 0) > 0) {
    return Invalid("a slice's step is 0");
  }
  Fact result = in[0].Like();
  if (!result.ranked) return One(result);
  if (in.has(3) ? !in[3].value : count == kUnknownDim) {
    return One(Fact::OfRank(result.type, result.rank()));
  }
  INFER_ASSIGN_OR_RETURN(const Ints axes, CheckedAxes(AxesOrFirst(in, 3, count), result.rank()));
  const SliceAxes slices = constant ? Resolve(in) : SliceAxes();
  for (const int64_t axis : axes) result.shape[axis] = constant ? slices[axis].count : kUnknownDim;
  return One(result);
}

OpenShapes Slice::InferOpen(Facts in) const {
  Dims result;
  for (const SliceAxisOf<Dim>& axis : ResolveOpen(in)) result.push_back(axis.count);
  return {result};
}

Pad::Amounts Pad::Resolve(Facts in) {
  const int rank = in[0].rank();
  const Ints axes = AxesOrFirst(in, 3, rank);
  Amounts pads(2 * in[0].shape.size(), 0);
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = WrapAxis(axes[i], rank);
    pads[axis] = IntegerAt(in[1].value, i);
    pads[rank + axis] = IntegerAt(in[1].value, axes.rank() + i);
  }
  return pads;
}

Inferred Pad::Infer(Facts in) const {
  Fact result = in[0].Like();
  INFER_ASSIGN_OR_RETURN(const int64_t length, IntListLength(in[1], "the pads"));
  if (in.has(2)) {
    INFER_RETURN_IF_ERROR(CheckType(in[2], result.type, "the padding value"));
    INFER_RETURN_IF_ERROR(CheckOneElement(in[2], "the padding value"));
  }
  if (in.has(3)) INFER_RETURN_IF_ERROR(IntListLength(in[3], "the axes").status());
  if (!result.ranked) {
    return One(in.has(3) || length == kUnknownDim ? result : Fact::OfRank(result.type, length / 2));
  }
  const int rank = result.rank();
  if (in.has(3) && !in[3].value) return One(Fact::OfRank(result.type, rank));
  INFER_ASSIGN_OR_RETURN(const Ints axes, CheckedAxes(AxesOrFirst(in, 3, rank), rank));
  if (!MayEqual(length, int64_t{2} * axes.rank())) {
    return Invalid(axes.rank(), " axes take ", 2 * axes.rank(), " pads, not ", length);
  }
  if (!in[1].value) {
    for (const int64_t axis : axes) result.shape[axis] = kUnknownDim;
    return One(result);
  }
  const Amounts pads = Resolve(in);
  for (const int64_t axis : axes) {
    INFER_ASSIGN_OR_RETURN(result.shape[axis],
                           PaddedDim(mode, result.shape[axis], pads[axis], pads[rank + axis]));
  }
  return One(result);
}

OpenShapes Pad::InferOpen(Facts in) const {
  PinShapes(in, {2});
  Dims result = in[0].dims();
  const Ints axes = AxesOrFirst(in, 3, result.rank());
  const Dims pads = in[1].elements();
  for (int i = 0; i < axes.rank(); ++i) {
    Dim& dim = result.At(axes[i]);
    Dim kept = dim;
    for (const Dim& pad : {pads[i], pads[axes.rank() + i]}) {
      Assume(pad >= -kMaxElements && pad <= kMaxElements);
      if (mode != PadMode::kConstant && pad < 0) kept += pad;
      dim += pad;
    }
    Assume(kept > 0 || dim == 0);
  }
  return {result};
}

Inferred Expand::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(const Fact target, FactFromDims(in[0].type, in[1]));
  INFER_ASSIGN_OR_RETURN(const Fact result, Broadcast(in[0], target));
  return One(result);
}

OpenShapes Expand::InferOpen(Facts in) const {
  return {BroadcastDims(in[0].dims(), in[1].elements())};
}

Inferred Tile::Infer(Facts in) const {
  INFER_ASSIGN_OR_RETURN(Fact result, FactFromDims(in[0].type, in[1]));
  if (!result.ranked) return One(in[0].ranked ? Fact::OfRank(result.type, in[0].rank()) : result);
  INFER_RETURN_IF_ERROR(CheckRank(in[0], result.rank(), "the tiled operand"));
  for (int i = 0; i < result.rank(); ++i) {
    int64_t& dim = result.shape[i];
    if (dim == kUnknownDim || in[0].dim(i) == kUnknownDim) {
      dim = kUnknownDim;
    } else {
      INFER_ASSIGN_OR_RETURN(dim, CheckedMul(dim, in[0].dim(i)));
    }
  }
  return One(result);
}

OpenShapes Tile::InferOpen(Facts in) const {
  Dims result = in[0].dims();
  const Dims repeats = Fact::OfDims(in[0].type, in[1].elements()).dims();
  // Its kernel gives each axis that repeats a second one, and could not be sized without
  // allocating.
  const auto repeated = std::ranges::count_if(repeats, [](const Dim& dim) { return !dim.Is(1); });
  if (result.size() + repeated > kInlineRank) return {};
  for (int i = 0; i < result.rank(); ++i) result[i] *= repeats[i];
  return {result};
}

Inferred Range::Infer(Facts in) const {
  constexpr std::string_view kOperands[] = {"the start", "the limit", "the step"};
  INFER_RETURN_IF_ERROR(CheckNumeric(in[0], kOperands[0]));
  for (int i = 0; i < 3; ++i) {
    INFER_RETURN_IF_ERROR(CheckType(in[i], in[0].type, kOperands[i]));
    INFER_RETURN_IF_ERROR(CheckOneElement(in[i], kOperands[i]));
  }
  if (!in[0].value || !in[1].value || !in[2].value) return One(Fact::OfRank(in[0].type, 1));
  INFER_ASSIGN_OR_RETURN(const int64_t length, RangeLength(in[0].value, in[1].value, in[2].value));
  return One(Fact::Of(in[0].type, {length}));
}

OpenShapes Range::InferOpen(Facts in) const {
  const int64_t step = std::clamp(in[2].elements()[0].Pin(), -kMaxElements, kMaxElements);
  const Dim distance = (in[1].elements()[0] - in[0].elements()[0]) * (step > 0 ? 1 : -1);
  Assume(distance <= kMaxElements);
  return {{distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0}};
}

}  // namespace infer::op
