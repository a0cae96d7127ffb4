#ifndef INFER_KERNELS_MOVED_VIEW_H_
#define INFER_KERNELS_MOVED_VIEW_H_

#include <optional>
#include <string_view>

#include "kernels/kernel.h"
#include "kernels/strided_view.h"

namespace infer {

// The result of a Transpose, Slice, Expand, Tile or Move, as a view of its first operand.
struct MovedView {
  std::string_view name;
  StridedView view;

  // Nothing for any other op.
  static std::optional<MovedView> Of(const KernelRequest& request);
};

}  // namespace infer

#endif  // INFER_KERNELS_MOVED_VIEW_H_
