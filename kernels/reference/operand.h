#ifndef INFER_KERNELS_REFERENCE_OPERAND_H_
#define INFER_KERNELS_REFERENCE_OPERAND_H_

#include <cstddef>
#include <cstdint>

#include "kernels/strided_view.h"
#include "ops/fact.h"

namespace infer::reference {

// A tensor, read in the order of a view.
struct Operand {
  ElementType type;
  StridedView view;

  static Operand Broadcast(const Fact& fact, const Shape& target) {
    return {fact.type, StridedView::Broadcast(fact.shape, target)};
  }

  // Both pack the view's elements [first, first + count). The first widens them.
  template <typename W>
  void Read(const void* data, int64_t first, int64_t count, W* values) const;
  void Copy(const void* data, int64_t first, int64_t count, std::byte* to) const;
};

// A dense tensor as lines along one axis.
struct Lines {
  int64_t count;
  int64_t length;
  int64_t step;  // Between the elements of a line.

  static Lines Along(const Shape& shape, int64_t axis);
  int64_t Start(int64_t line) const { return line / step * length * step + line % step; }
};

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_OPERAND_H_
