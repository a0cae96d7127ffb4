#ifndef INFER_KERNELS_NATIVE_CONVOLUTION_PATCHES_H_
#define INFER_KERNELS_NATIVE_CONVOLUTION_PATCHES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/native/product/linear.h"

namespace infer {

// The input, and as much of its padding as some window reads.
int64_t PaddedSize(const op::WindowAxis& axis);

// Shows a convolution's input as the left side of a matrix product, with no im2col: a row of it is
// an offset for each output pixel, plus an offset for each run of taps that lie side by side. Where
// the window hangs over the edge, a band's input rows are first copied between padding.
class Patches {
 public:
  // For bands of up to `most_rows` output rows.
  Patches(const Linear& shape, int64_t most_rows, std::pmr::memory_resource* memory);

  // As a real, since a window with huge padding could overflow an integer.
  static double ScratchBytes(const Linear& shape, int64_t most_rows);

  const std::pmr::vector<int64_t>& segments() const { return segments_; }
  int64_t segment_depth() const { return segment_depth_; }

  struct View {
    const float* data;
    const int64_t* offsets;  // Null if the rows simply follow each other.
  };
  // With `prepared`, the scratch is as the last call for the same band left it.
  View Prepare(const Band& band, std::byte* scratch, bool prepared) const;

 private:
  bool NeedsCopy(Interval rows) const;
  void CopyRows(const Band& band, int64_t plane, Interval rows, float* to) const;

  Linear shape_;
  int64_t row_size_;   // Of an input row with its padding.
  int64_t slab_size_;  // Of the copy of one plane of the window's depth.
  int64_t offsets_bytes_;
  std::pmr::vector<int64_t> segments_;
  int64_t segment_depth_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_CONVOLUTION_PATCHES_H_
