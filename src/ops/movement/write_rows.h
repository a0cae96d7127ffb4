#ifndef INFER_SRC_OPS_MOVEMENT_WRITE_ROWS_H_
#define INFER_SRC_OPS_MOVEMENT_WRITE_ROWS_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// (cache, rows, starts, length): the cache, grown with zeros along `axis` if it is shorter than
// `length`, with each sequence's new rows put there from its own start. `starts` has an integer for
// each entry of `batch_axis`. Rows that would lie outside the result fail the Run.
struct WriteRows {
  static constexpr std::string_view kName = "WriteRows";
  static constexpr Arity kArity = {4};
  static constexpr uint32_t kShapeOperands = 0b1000;

  int64_t axis = 0;  // Neither is negative.
  int64_t batch_axis = 0;
  // The file drops the oldest rows of a full cache, in place of growing it. That is refused.
  bool evicts = false;
  INFER_FIELDS(axis, batch_axis, evicts)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_MOVEMENT_WRITE_ROWS_H_
