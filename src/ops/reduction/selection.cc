#include "ops/reduction/selection.h"

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

// Rows enough for every element of `candidates`, and the count of those in use.
Inferred PaddedRows(const Fact& candidates, int64_t width) {
  const int64_t rows = candidates.is_static() ? candidates.count() : kUnknownDim;
  return std::vector{Fact::Of(ElementType::kI64, {rows, width}), Fact::Of(ElementType::kI64, {1})};
}

}  // namespace

Inferred TopK::Infer(Facts in) const {
  Fact values = in[0].Like();
  INFER_RETURN_IF_ERROR(CheckInteger(in[1], "k"));
  INFER_RETURN_IF_ERROR(CheckOneElement(in[1], "k"));
  if (values.ranked) {
    INFER_ASSIGN_OR_RETURN(const int at, CheckedAxis(axis, values.rank()));
    const int64_t k = in[1].value ? IntegerAt(in[1].value, 0) : kUnknownDim;
    if (in[1].value && (k < 0 || k > EitherDim(values.shape[at], k))) {
      return Invalid("cannot take ", k, " elements along axis ", at, " of ", values.shape);
    }
    values.shape[at] = k;
  }
  return std::vector{values, values.Like(ElementType::kI64)};
}

OpenShapes TopK::InferOpen(Facts in) const {
  Dims result = in[0].dims();
  const Dim k = in[1].elements()[0];
  Assume(k <= result.At(axis));
  result.At(axis) = k;
  return {result};
}

Inferred NonZero::Infer(Facts in) const {
  return PaddedRows(in[0], in[0].ranked ? in[0].rank() : kUnknownDim);
}

OpenShapes NonZero::InferOpen(Facts in) const {
  return {{in[0].dims().Product(), Dim(in[0].rank())}, {Dim(1)}};
}

Inferred NonMaxSuppression::Infer(Facts in) const {
  const Fact& boxes = in[0];
  INFER_RETURN_IF_ERROR(CheckFloat(boxes, "the boxes"));
  INFER_RETURN_IF_ERROR(CheckFloat(in[1], "the scores"));
  INFER_RETURN_IF_ERROR(CheckShape(boxes, {kUnknownDim, kUnknownDim, 4}, "the boxes"));
  INFER_RETURN_IF_ERROR(CheckShape(in[1], {boxes.dim(0), kUnknownDim, boxes.dim(1)}, "the scores"));
  constexpr std::string_view kScalars[] = {"the most boxes per class", "the overlap threshold",
                                           "the score threshold"};
  for (int i = 2; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    INFER_RETURN_IF_ERROR((i == 2 ? CheckInteger : CheckFloat)(in[i], kScalars[i - 2]));
    INFER_RETURN_IF_ERROR(CheckOneElement(in[i], kScalars[i - 2]));
  }
  return PaddedRows(in[1], 3);
}

OpenShapes NonMaxSuppression::InferOpen(Facts in) const {
  PinShapes(in, {2, 3, 4});
  const Dims scores = in[1].dims();
  AssumeShape(in, 0, {scores[0], scores[2], 4});
  return {{scores.Product(), Dim(3)}, {Dim(1)}};
}

Inferred SuppressBoxes::Infer(Facts in) const {
  const Fact& scores = in[1];
  INFER_RETURN_IF_ERROR(CheckOptional(in, 1, Fact::OfRank(ElementType::kF32, 3), "the scores"));
  const int64_t count = scores.dim(2);
  const int64_t sets = in[0].dim(2) == 1 ? 1 : scores.dim(1);
  const Shape boxes = given_overlaps ? Shape{count, count} : Shape{scores.dim(0), count, sets, 4};
  INFER_RETURN_IF_ERROR(CheckOptional(in, 0, Fact::Of(ElementType::kF32, boxes), "the boxes"));
  INFER_RETURN_IF_ERROR(CheckInteger(in[2], "the most boxes"));
  for (int i = 2; i < in.size(); ++i) {
    INFER_RETURN_IF_ERROR(CheckOneElement(in[i], "a limit"));
    if (i > 2) INFER_RETURN_IF_ERROR(CheckType(in[i], ElementType::kF32, "a limit"));
  }
  const int64_t most = in[2].value && count != kUnknownDim
                           ? std::clamp<int64_t>(IntegerAt(in[2].value, 0), 0, count)
                           : kUnknownDim;
  const Fact chosen = Fact::Of(ElementType::kI64, {scores.dim(0), scores.dim(1), most});
  return std::vector{chosen, chosen.Like(ElementType::kF32)};
}

}  // namespace infer::op
