#ifndef INFER_KERNELS_NATIVE_PRODUCT_STRIDED_PRODUCT_H_
#define INFER_KERNELS_NATIVE_PRODUCT_STRIDED_PRODUCT_H_

#include <cstdint>

#include "kernels/native/movement/transpose_simd.h"
#include "kernels/native/product/macro_kernel.h"

namespace infer {

// A matrix that is computed at run time. One of its two strides is 1.
struct StridedMatrix {
  const float* data;
  int64_t row_stride;
  int64_t column_stride;

  StridedMatrix Transposed() const { return {data, column_stride, row_stride}; }
  StridedMatrix At(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

// Makes such matrices the sides of a product whose rows, columns and depth are set, copying them
// only where the tiles cannot read them as they are.
class SideLoader {
 public:
  explicit SideLoader(Isa isa) : transpose_(simd::TransposeRoutineFor(isa)) {}

  // `scratch` has room for rows * depth values.
  void SetLeft(simd::Product& product, const StridedMatrix& a, float* scratch) const;
  // `scratch` has room for `depth` rows of whole groups.
  void SetRight(simd::Product& product, const StridedMatrix& b, float* scratch) const;
  // The same, always with a copy.
  void PackRight(simd::Product& product, const StridedMatrix& b, float* scratch) const;

 private:
  simd::TransposeRoutine transpose_;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_PRODUCT_STRIDED_PRODUCT_H_
