#ifndef INFER_KERNELS_NATIVE_ATTENTION_HEAD_VIEWS_H_
#define INFER_KERNELS_NATIVE_ATTENTION_HEAD_VIEWS_H_

#include <cstdint>

#include "kernels/kernel.h"
#include "kernels/lowered_ops.h"

namespace infer {

// Where each head of a StridedAttention finds its matrices, at the present sizes. Heads are counted
// through all the batch axes.
struct HeadViews {
  static constexpr int kMask = 3;
  static constexpr int kLengths = 4;

  struct View {
    View() = default;
    View(const lowered::MatrixView& view, int64_t group);

    Ints strides;
    int64_t offset = 0;
    int64_t group = 1;
    int64_t row_stride = 0;
    int64_t column_stride = 1;
  };

  HeadViews(const KernelRequest& request, const lowered::StridedAttention& op);

  int64_t OffsetOf(const View& view, int64_t head) const;

  Shape product;
  View q;
  View k;
  View v;
  View mask;
  View out;
  int64_t heads;
  int64_t rows;
  int64_t depth;
  int64_t keys;
  int64_t width;
  int64_t sharers;  // Neighbouring heads that have the same keys and values.
  bool halves;      // The keys and values are f16.
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_ATTENTION_HEAD_VIEWS_H_
