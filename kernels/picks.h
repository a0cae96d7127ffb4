#ifndef INFER_KERNELS_PICKS_H_
#define INFER_KERNELS_PICKS_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "kernels/strided_view.h"
#include "ops/movement/indexing.h"
#include "ops/op.h"

namespace infer {

// The slices of operand 0 that the indices in operand 1 pick. Every gather and scatter is one.
struct Picks {
  StridedView bases;    // Where each slice would start if its coordinates were 0.
  StridedView indices;  // Each slice's first coordinate. The others follow it.
  Ints dims;            // Of the axes that the coordinates index.
  Ints strides;
  int64_t slice;                           // In elements.
  std::optional<op::ScatterMode> scatter;  // Nothing for a gather.

  // Nothing for any other op.
  static std::optional<Picks> Of(const Op& op, Facts in);
};

absl::Status IndexOutOfRange(ElementType type, int64_t index, int64_t dim);

}  // namespace infer

#endif  // INFER_KERNELS_PICKS_H_
