#ifndef INFER_SRC_OPS_REDUCTION_SELECTION_H_
#define INFER_SRC_OPS_REDUCTION_SELECTION_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (x, k): the values, sorted, and their i64 positions. Among equals the first comes first.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  static constexpr Arity kArity = {2};
  static constexpr uint32_t kShapeOperands = 0b10;

  int64_t axis = -1;
  bool largest = true;
  INFER_FIELDS(axis, largest)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x): i64 coordinates [x's elements, rank], and an i64 [1] count of the rows that hold those of
// non-zero elements. The other rows are unspecified.
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  static constexpr Arity kArity = {1};

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (boxes, scores, most_per_class?, iou_threshold?, score_threshold?), as in ONNX: i64 rows of
// batch, class and box [batches * classes * boxes, 3], and an i64 [1] count of the rows in use.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  static constexpr Arity kArity = {2, 5};

  bool center_point_boxes = false;
  INFER_FIELDS(center_point_boxes)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (boxes, scores [batches, classes, n], most, overlap, least_score, sigma): the best boxes of each
// class in the order in which they are chosen, as their i64 positions and their scores, both
// [batches, classes, min(most, n)]. The rest have the position -1 and the score 0. The boxes are
// [batches, n, 1 or classes, 4], and all reals are f32.
//
// A box goes if it overlaps a chosen one by more than `overlap`. With a positive sigma its score
// shrinks instead, by exp(-overlap^2 / (2 * sigma)).
struct SuppressBoxes {
  static constexpr std::string_view kName = "SuppressBoxes";
  static constexpr Arity kArity = {6};
  static constexpr uint32_t kShapeOperands = 0b100;

  bool given_overlaps = false;  // The first operand is then their matrix, [n, n].
  INFER_FIELDS(given_overlaps)

  Inferred Infer(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_REDUCTION_SELECTION_H_
