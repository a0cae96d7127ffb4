#include "kernels/native/movement/transpose_simd.h"

#include <algorithm>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/movement/transpose_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

void TransposeByElement(const float* in, int64_t in_stride, int64_t rows, int64_t columns,
                        float* out, int64_t out_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      out[column * out_stride + row] = in[row * in_stride + column];
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr TransposeRoutine kRoutine = TransposeByElement;
#else
HWY_INLINE void Transpose4x4(const float* in, int64_t in_stride, float* out, int64_t out_stride) {
  const hn::FixedTag<float, 4> d;
  const auto a = hn::LoadU(d, in);
  const auto b = hn::LoadU(d, in + in_stride);
  const auto c = hn::LoadU(d, in + 2 * in_stride);
  const auto e = hn::LoadU(d, in + 3 * in_stride);
  const auto low_ac = hn::InterleaveLower(d, a, c);
  const auto low_be = hn::InterleaveLower(d, b, e);
  const auto high_ac = hn::InterleaveUpper(d, a, c);
  const auto high_be = hn::InterleaveUpper(d, b, e);
  hn::StoreU(hn::InterleaveLower(d, low_ac, low_be), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_ac, low_be), d, out + out_stride);
  hn::StoreU(hn::InterleaveLower(d, high_ac, high_be), d, out + 2 * out_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_ac, high_be), d, out + 3 * out_stride);
}

void Transpose(const float* in, int64_t in_stride, int64_t rows, int64_t columns, float* out,
               int64_t out_stride) {
  if (rows == 3 && out_stride == 3) {  // The planes of a colour image.
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      hn::StoreInterleaved3(hn::LoadU(kD, in + i), hn::LoadU(kD, in + in_stride + i),
                            hn::LoadU(kD, in + 2 * in_stride + i), kD, out + 3 * i);
    }
    TransposeByElement(in + i, in_stride, 3, columns - i, out + 3 * i, 3);
    return;
  }
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  // Sixteen rows at a time fill whole cache lines of the result.
  for (int64_t first = 0; first < whole_rows; first += 16) {
    for (int64_t column = 0; column < whole_columns; column += 4) {
      for (int64_t row = first; row < std::min(first + 16, whole_rows); row += 4) {
        Transpose4x4(in + row * in_stride + column, in_stride, out + column * out_stride + row,
                     out_stride);
      }
    }
  }
  TransposeByElement(in + whole_columns, in_stride, whole_rows, columns - whole_columns,
                     out + whole_columns * out_stride, out_stride);
  TransposeByElement(in + whole_rows * in_stride, in_stride, rows - whole_rows, columns,
                     out + whole_rows, out_stride);
}

constexpr TransposeRoutine kRoutine = Transpose;
#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

TransposeRoutine TransposeRoutineFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutine); }

}  // namespace infer::simd
#endif
