#include "kernels/native/product/strided_product.h"

#include <algorithm>
#include <cstring>

namespace infer {

void SideLoader::SetLeft(simd::Product& product, const StridedMatrix& a, float* scratch) const {
  if (a.column_stride == 1) {
    product.a = a.data;
    product.a_stride = a.row_stride;
    return;
  }
  transpose_(a.data, a.column_stride, product.depth, product.rows, scratch, product.depth);
  product.a = scratch;
  product.a_stride = product.depth;
}

void SideLoader::SetRight(simd::Product& product, const StridedMatrix& b, float* scratch) const {
  using simd::kGroup;
  // Rows that lie far apart fall in a few sets of the cache, which matters if they are read again.
  if (b.column_stride == 1 && product.columns % kGroup == 0 &&
      (b.row_stride <= 128 || product.rows <= 16)) {
    product.b = RightSide::OfFloats(b.data, b.row_stride, kGroup);
  } else {
    PackRight(product, b, scratch);
  }
}

void SideLoader::PackRight(simd::Product& product, const StridedMatrix& b, float* scratch) const {
  using simd::kGroup;
  const int64_t group_size = product.depth * kGroup;
  product.b = RightSide::OfFloats(scratch, kGroup, group_size);
  for (int64_t column = 0; column < product.columns; column += kGroup, scratch += group_size) {
    const int64_t count = std::min(kGroup, product.columns - column);
    const float* from = b.At(0, column).data;
    if (b.column_stride != 1) {
      transpose_(from, b.column_stride, count, product.depth, scratch, kGroup);
    } else if (count == kGroup) {
      for (int64_t k = 0; k < product.depth; ++k)
        std::memcpy(scratch + k * kGroup, from + k * b.row_stride, kGroup * sizeof(float));
    } else {
      for (int64_t k = 0; k < product.depth; ++k)
        std::copy_n(from + k * b.row_stride, count, scratch + k * kGroup);
    }
  }
}

}  // namespace infer
