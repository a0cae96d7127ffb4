#include "kernels/strided_view.h"

namespace infer {

StridedView::StridedView(const Ints& dims, const Ints& strides, int64_t origin) : origin_(origin) {
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (dims[axis] == 1) continue;
    if (!dims_.empty() && strides_.back() == dims[axis] * strides[axis]) {
      dims_.back() *= dims[axis];
      strides_.back() = strides[axis];
    } else {
      dims_.push_back(dims[axis]);
      strides_.push_back(strides[axis]);
    }
  }
  if (dims_.empty()) {
    dims_.push_back(1);
    strides_.push_back(1);
  }
}

int64_t StridedView::OffsetOf(int64_t index) const {
  int64_t offset = origin_;
  for (int axis = dims_.rank() - 1; axis > 0; --axis) {
    offset += index % dims_[axis] * strides_[axis];
    index /= dims_[axis];
  }
  return offset + index * strides_[0];
}

}  // namespace infer
