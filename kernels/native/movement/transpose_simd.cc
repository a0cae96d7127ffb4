#include "kernels/native/movement/transpose_simd.h"

#include <algorithm>

#include <cstring>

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
  // Two or three planes, such as an image's colours, to their pixels and back.
  if ((rows == 2 || rows == 3) && out_stride == rows) {
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      const V a = hn::LoadU(kD, in + i);
      const V b = hn::LoadU(kD, in + in_stride + i);
      rows == 2
          ? hn::StoreInterleaved2(a, b, kD, out + 2 * i)
          : hn::StoreInterleaved3(a, b, hn::LoadU(kD, in + 2 * in_stride + i), kD, out + 3 * i);
    }
    return TransposeByElement(in + i, in_stride, rows, columns - i, out + rows * i, rows);
  }
  if ((columns == 2 || columns == 3) && in_stride == columns) {
    int64_t i = 0;
    for (; i + kLanes <= rows; i += kLanes) {
      V planes[3];
      columns == 2 ? hn::LoadInterleaved2(kD, in + 2 * i, planes[0], planes[1])
                   : hn::LoadInterleaved3(kD, in + 3 * i, planes[0], planes[1], planes[2]);
      hn::StoreU(planes[0], kD, out + i);
      hn::StoreU(planes[1], kD, out + out_stride + i);
      if (columns == 3) hn::StoreU(planes[2], kD, out + 2 * out_stride + i);
    }
    return TransposeByElement(in + columns * i, columns, rows - i, columns, out + i, out_stride);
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

#if HWY_TARGET != HWY_SCALAR
// Between pixels of two to four bytes, such as a camera's, and planes. Gives the pixels done.
template <bool kToPlanes>
int64_t Interleave(const std::byte* from, std::byte* to, int64_t planes, int64_t stride,
                   int64_t pixels) {
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t kStep = hn::MaxLanes(d);
  const auto* in = reinterpret_cast<const uint8_t*>(from);
  auto* out = reinterpret_cast<uint8_t*>(to);
  int64_t at = 0;
  for (; at + kStep <= pixels; at += kStep) {
    hn::Vec<decltype(d)> x[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    if constexpr (kToPlanes) {
      if (planes == 2) hn::LoadInterleaved2(d, in + 2 * at, x[0], x[1]);
      if (planes == 3) hn::LoadInterleaved3(d, in + 3 * at, x[0], x[1], x[2]);
      if (planes == 4) hn::LoadInterleaved4(d, in + 4 * at, x[0], x[1], x[2], x[3]);
      INFER_UNROLL for (int i = 0; i < 4; ++i) {
        if (i < planes) hn::StoreU(x[i], d, out + i * stride + at);
      }
    } else {
      INFER_UNROLL for (int i = 0; i < 4; ++i) {
        if (i < planes) x[i] = hn::LoadU(d, in + i * stride + at);
      }
      if (planes == 2) hn::StoreInterleaved2(x[0], x[1], d, out + 2 * at);
      if (planes == 3) hn::StoreInterleaved3(x[0], x[1], x[2], d, out + 3 * at);
      if (planes == 4) hn::StoreInterleaved4(x[0], x[1], x[2], x[3], d, out + 4 * at);
    }
  }
  return at;
}
#endif

template <typename T>
void TransposeNarrow(const std::byte* in, int64_t in_stride, int64_t rows, int64_t columns,
                     std::byte* out, int64_t out_stride) {
  int64_t whole_rows = 0;
  int64_t whole_columns = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr int kSide = 16 / sizeof(T);
  const hn::FixedTag<uint8_t, 16> bytes;
  const hn::FixedTag<T, kSide> d;
  whole_rows = rows / kSide * kSide;
  whole_columns = columns / kSide * kSide;
  for (int64_t column = 0; column < whole_columns; column += kSide) {
    for (int64_t row = 0; row < whole_rows; row += kSide) {
      hn::Vec<decltype(d)> lines[2][kSide];
      INFER_UNROLL for (int i = 0; i < kSide; ++i) lines[0][i] = hn::BitCast(
          d, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(in + (row + i) * in_stride) +
                                  column * sizeof(T)));
      // Each round moves one bit of an element's row into its column.
      constexpr int kRounds = sizeof(T) == 1 ? 4 : 3;
      INFER_UNROLL for (int round = 0; round < kRounds; ++round) {
        const auto& from = lines[round % 2];
        INFER_UNROLL for (int i = 0; i < kSide / 2; ++i) {
          lines[1 - round % 2][2 * i] = hn::InterleaveLower(d, from[i], from[i + kSide / 2]);
          lines[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(d, from[i], from[i + kSide / 2]);
        }
      }
      INFER_UNROLL for (int i = 0; i < kSide; ++i)
          hn::StoreU(hn::BitCast(bytes, lines[kRounds % 2][i]), bytes,
                     reinterpret_cast<uint8_t*>(out + (column + i) * out_stride) + row * sizeof(T));
    }
  }
  if (sizeof(T) == 1 && columns >= 2 && columns <= 4 && in_stride == columns) {
    whole_rows = Interleave<true>(in, out, columns, out_stride, rows);
    whole_columns = columns;
  } else if (sizeof(T) == 1 && rows >= 2 && rows <= 4 && out_stride == rows) {
    whole_rows = rows;
    whole_columns = Interleave<false>(in, out, rows, in_stride, columns);
  }
#endif
  for (int64_t column = whole_rows == rows ? whole_columns : 0; column < columns; ++column) {
    for (int64_t row = column < whole_columns ? whole_rows : 0; row < rows; ++row)
      std::memcpy(out + column * out_stride + row * sizeof(T),
                  in + row * in_stride + column * sizeof(T), sizeof(T));
  }
}

NarrowTransposeRoutine FindNarrow(int64_t bytes) {
  return bytes == 1 ? TransposeNarrow<uint8_t> : bytes == 2 ? TransposeNarrow<uint16_t> : nullptr;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

NarrowTransposeRoutine NarrowTransposeRoutineFor(Isa isa, int64_t bytes) {
  return INFER_FOR_ISA(isa, FindNarrow)(bytes);
}
TransposeRoutine TransposeRoutineFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutine); }

}  // namespace infer::simd
#endif
