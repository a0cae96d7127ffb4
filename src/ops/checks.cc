#include "ops/checks.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"

namespace infer::op {
namespace {

// Far above any rank. It keeps a list's declared length from sizing an allocation.
constexpr int64_t kLongestList = 1 << 12;

}  // namespace

Inferred One(Fact fact) {
  std::vector<Fact> facts;
  facts.push_back(std::move(fact));
  return facts;
}

absl::StatusOr<int> CheckedAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  return WrapAxis(axis, rank);
}

absl::StatusOr<Ints> CheckedAxes(const Ints& axes, int rank) {
  Ints result;
  Ints seen = Ints::Filled(rank, 0);
  for (const int64_t given : axes) {
    INFER_ASSIGN_OR_RETURN(const int axis, CheckedAxis(given, rank));
    if (seen[axis]++ != 0) return Invalid("axis ", axis, " is listed twice");
    result.push_back(axis);
  }
  return result;
}

absl::Status CheckType(const Fact& fact, ElementType type, std::string_view what) {
  if (fact.type == type) return absl::OkStatus();
  return Invalid(what, " must be ", type, ", not ", ToString(fact));
}

absl::Status CheckFloat(const Fact& fact, std::string_view what) {
  if (IsFloat(fact.type)) return absl::OkStatus();
  return Invalid(what, " must be of a floating-point type, not ", ToString(fact));
}

absl::Status CheckInteger(const Fact& fact, std::string_view what) {
  if (IsInteger(fact.type)) return absl::OkStatus();
  return Invalid(what, " must be of an integer type, not ", ToString(fact));
}

absl::Status CheckNumeric(const Fact& fact, std::string_view what) {
  if (IsInteger(fact.type) || IsFloat(fact.type)) return absl::OkStatus();
  return Invalid(what, " must be of a numeric type, not ", ToString(fact));
}

absl::Status CheckShape(const Fact& fact, const Shape& expected, std::string_view what) {
  if (!fact.ranked || std::ranges::equal(fact.shape, expected, MayEqual)) return absl::OkStatus();
  return Invalid(what, " must have the shape ", expected, ", not ", fact.shape);
}

absl::Status CheckRank(const Fact& fact, int rank, std::string_view what) {
  if (!fact.ranked || fact.rank() == rank) return absl::OkStatus();
  return Invalid(what, " must have rank ", rank, ", not the shape ", fact.shape);
}

absl::Status CheckOneElement(const Fact& fact, std::string_view what) {
  if (std::ranges::all_of(fact.shape, [](int64_t dim) { return MayEqual(dim, 1); })) {
    return absl::OkStatus();
  }
  return Invalid(what, " must have one element, not the shape ", fact.shape);
}

absl::Status CheckOptional(Facts in, int index, const Fact& expected, std::string_view what) {
  if (!in.has(index)) return absl::OkStatus();
  INFER_RETURN_IF_ERROR(CheckType(in[index], expected.type, what));
  return expected.ranked ? CheckShape(in[index], expected.shape, what) : absl::OkStatus();
}

absl::StatusOr<int64_t> ListLength(const Fact& fact, std::string_view what) {
  if (fact.rank() > 1 || fact.dim(0) > kLongestList) {
    return Invalid(what, " must be a short list, not ", ToString(fact));
  }
  return fact.ranked && fact.rank() == 0 ? 1 : fact.dim(0);
}

absl::StatusOr<int64_t> IntListLength(const Fact& fact, std::string_view what) {
  INFER_RETURN_IF_ERROR(CheckInteger(fact, what));
  return ListLength(fact, what);
}

absl::StatusOr<Fact> FactFromDims(ElementType type, const Fact& dims) {
  INFER_ASSIGN_OR_RETURN(const int64_t rank, IntListLength(dims, "the shape"));
  if (!dims.value) return rank == kUnknownDim ? Fact::Unranked(type) : Fact::OfRank(type, rank);
  const Shape shape = IntsOf(dims.value);
  INFER_RETURN_IF_ERROR(CheckedCount(shape).status());
  return Fact::Of(type, shape);
}

absl::StatusOr<Fact> Broadcast(const Fact& a, const Fact& b) {
  if (!a.ranked || !b.ranked) return Fact::Unranked(a.type);
  Fact result = Fact::OfRank(a.type, std::max(a.rank(), b.rank()));
  for (int i = 1; i <= result.rank(); ++i) {
    const int64_t x = i <= a.rank() ? a.dim(-i) : 1;
    const int64_t y = i <= b.rank() ? b.dim(-i) : 1;
    if (x != 1 && y != 1 && !MayEqual(x, y)) {
      return Invalid("the shapes ", a.shape, " and ", b.shape, " do not broadcast");
    }
    result.shape[result.rank() - i] = x == 1 ? y : y == 1 ? x : EitherDim(x, y);
  }
  return result;
}

Dims BroadcastDims(const Dims& a, const Dims& b) {
  Dims result = a.rank() >= b.rank() ? a : b;
  for (int i = -std::min(a.rank(), b.rank()); i < 0; ++i) {
    const Dim& x = a.At(i);
    const Dim& y = b.At(i);
    if (x.Is(1) || y.Is(1)) {
      result.At(i) = x.Is(1) ? y : x;
    } else if (x == y) {
      result.At(i) = y.is_open() ? x : y;
    } else {
      result.At(i) = x == 1 ? y : x * y.Pin();
    }
  }
  return result;
}

void AssumeShape(Facts in, int index, const Dims& expected) {
  if (in.has(index)) Assume(std::ranges::equal(in[index].dims(), expected, std::equal_to()));
}

void PinShapes(Facts in, std::initializer_list<int> operands) {
  for (const int index : operands) {
    if (in.has(index)) in[index].dims().Pin();
  }
}

void AppendDims(Shape& shape, const Shape& from, int64_t begin, int64_t end) {
  for (int64_t axis = begin; axis < end; ++axis) shape.push_back(from[axis]);
}

}  // namespace infer::op
