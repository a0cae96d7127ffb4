#ifndef INFER_SRC_OPS_CHECKS_H_
#define INFER_SRC_OPS_CHECKS_H_

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "absl/status/statusor.h"
#include "ops/op.h"

// What the ops' rules have in common. Every check passes on what is not known yet. `what` names the
// operand in the message.

namespace infer::op {

// The result of an op that has one.
Inferred One(Fact fact);

// For an axis that passed CheckedAxis.
constexpr int WrapAxis(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}
absl::StatusOr<int> CheckedAxis(int64_t axis, int rank);
// In the order given. Refuses an axis that is listed twice.
absl::StatusOr<Ints> CheckedAxes(const Ints& axes, int rank);

absl::Status CheckType(const Fact& fact, ElementType type, std::string_view what);
absl::Status CheckFloat(const Fact& fact, std::string_view what);
absl::Status CheckInteger(const Fact& fact, std::string_view what);
absl::Status CheckNumeric(const Fact& fact, std::string_view what);

constexpr bool MayEqual(int64_t a, int64_t b) {
  return a == b || a == kUnknownDim || b == kUnknownDim;
}
// The better known of two dimensions that may be equal.
constexpr int64_t EitherDim(int64_t a, int64_t b) { return a == kUnknownDim ? b : a; }

// `expected` may have unknown dimensions.
absl::Status CheckShape(const Fact& fact, const Shape& expected, std::string_view what);
absl::Status CheckRank(const Fact& fact, int rank, std::string_view what);
absl::Status CheckOneElement(const Fact& fact, std::string_view what);
// The type and shape of an operand that may be left out.
absl::Status CheckOptional(Facts in, int index, const Fact& expected, std::string_view what);

// The length of a scalar or vector with an entry for each of some axes, or kUnknownDim. It is small
// enough to build a shape of that rank.
absl::StatusOr<int64_t> ListLength(const Fact& fact, std::string_view what);
// The same, for a list of integers.
absl::StatusOr<int64_t> IntListLength(const Fact& fact, std::string_view what);
// The shape that a list of dimensions describes.
absl::StatusOr<Fact> FactFromDims(ElementType type, const Fact& dims);

// NumPy's broadcasting. The result has a's type.
absl::StatusOr<Fact> Broadcast(const Fact& a, const Fact& b);

// For InferOpen.
Dims BroadcastDims(const Dims& a, const Dims& b);
void AssumeShape(Facts in, int index, const Dims& expected);  // If there is such an operand.
void PinShapes(Facts in, std::initializer_list<int> operands);

// Appends the axes [begin, end) of `from`.
void AppendDims(Shape& shape, const Shape& from, int64_t begin, int64_t end);

}  // namespace infer::op

#endif  // INFER_SRC_OPS_CHECKS_H_
