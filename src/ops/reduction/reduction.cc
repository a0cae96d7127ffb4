#include "ops/reduction/reduction.h"

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

template <typename List>
List Reduced(const List& shape, const Ints& sorted_axes, bool keep_dims) {
  List result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced = std::ranges::binary_search(sorted_axes, axis);
    if (!reduced || keep_dims) result.push_back(reduced ? 1 : shape[axis]);
  }
  return result;
}

}  // namespace

std::string_view NameOf(ReduceKind kind) {
  static constexpr std::string_view kNames[] = {"Sum", "Mean", "Max", "Min", "Product"};
  return kNames[static_cast<size_t>(kind)];
}

Ints Reduce::Resolve(Facts in) const {
  const int rank = in[0].rank();
  if (!in.has(1) || (in[1].count() == 0 && empty_axes_mean_all)) return IdentityPermutation(rank);
  Ints axes = in[1].elements().Pin();
  for (int64_t& axis : axes) axis = WrapAxis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Inferred Reduce::Infer(Facts in) const {
  const Fact& x = in[0];
  if (kind != ReduceKind::kMax && kind != ReduceKind::kMin) {
    INFER_RETURN_IF_ERROR(CheckNumeric(x, "the input"));
  }
  if (in.has(1)) {
    INFER_ASSIGN_OR_RETURN(const int64_t count, IntListLength(in[1], "the axes"));
    if (!x.ranked) return One(x.Like());
    if (!in[1].value) {
      if (keep_dims) return One(Fact::OfRank(x.type, x.rank()));
      // A longer list may repeat an axis.
      const bool one_less = count == 1 && x.rank() > 0;
      return One(one_less ? Fact::OfRank(x.type, x.rank() - 1) : Fact::Unranked(x.type));
    }
    for (const int64_t axis : IntsOf(in[1].value)) {
      INFER_RETURN_IF_ERROR(CheckedAxis(axis, x.rank()).status());
    }
  }
  if (!x.ranked && keep_dims) return One(x.Like());
  return One(Fact::Of(x.type, Reduced(x.shape, Resolve(in), keep_dims)));
}

OpenShapes Reduce::InferOpen(Facts in) const {
  return {Reduced(in[0].dims(), Resolve(in), keep_dims)};
}

Inferred ArgReduce::Infer(Facts in) const {
  const Fact& x = in[0];
  if (!x.ranked) return One(x.Like(ElementType::kI64));
  INFER_ASSIGN_OR_RETURN(const int at, CheckedAxis(axis, x.rank()));
  if (x.dim(at) == 0) return Invalid("axis ", at, " of ", x.shape, " has no element to choose");
  return One(Fact::Of(ElementType::kI64, Reduced(x.shape, {at}, keep_dims)));
}

OpenShapes ArgReduce::InferOpen(Facts in) const {
  return {Reduced(in[0].dims(), {WrapAxis(axis, in[0].rank())}, keep_dims)};
}

Inferred CumSum::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckNumeric(in[0], "the input"));
  INFER_RETURN_IF_ERROR(CheckInteger(in[1], "the axis"));
  INFER_RETURN_IF_ERROR(CheckOneElement(in[1], "the axis"));
  if (in[0].ranked && in[1].value) {
    INFER_RETURN_IF_ERROR(CheckedAxis(IntegerAt(in[1].value, 0), in[0].rank()).status());
  }
  return One(in[0].Like());
}

OpenShapes CumSum::InferOpen(Facts in) const {
  in[1].elements().Pin();
  return {in[0].dims()};
}

}  // namespace infer::op
