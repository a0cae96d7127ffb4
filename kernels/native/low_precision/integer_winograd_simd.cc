#include "kernels/native/low_precision/integer_winograd_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/low_precision/integer_winograd_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

void Forward(const int16_t* pixels, int64_t row_size, int64_t count, int16_t* points) {
  const hn::CappedTag<int16_t, 16> d;
  using Shorts = hn::Vec<decltype(d)>;
  const auto point = [](int index, auto at) INFER_LAMBDA {
    if (index == 1) return hn::Add(at(1), at(2));
    return index == 0   ? hn::Sub(at(0), at(2))
           : index == 2 ? hn::Sub(at(2), at(1))
                        : hn::Sub(at(1), at(3));
  };
  for (int64_t i = 0; i < count; i += hn::MaxLanes(d)) {
    INFER_UNROLL for (int y = 0; y < 4; ++y) {
      Shorts line[4];
      INFER_UNROLL for (int x = 0; x < 4; ++x) {
        line[x] = point(y, [&](int row) INFER_LAMBDA {
          return hn::LoadU(d, pixels + row * row_size + x * count + i);
        });
      }
      INFER_UNROLL for (int x = 0; x < 4; ++x) {
        hn::StoreU(point(x, [&](int column) INFER_LAMBDA { return line[column]; }), d,
                   points + (4 * y + x) * count + i);
      }
    }
  }
}

void Back(const int32_t* points, int64_t count, int32_t* pixels, int64_t row_size) {
  const hn::RebindToSigned<D> d;
  const hn::RebindToUnsigned<D> wrapping;
  using Sums = hn::Vec<decltype(wrapping)>;
  const auto pixel = [](int index, auto at) INFER_LAMBDA {
    return index == 0 ? hn::Add(hn::Add(at(0), at(1)), at(2))
                      : hn::Sub(hn::Sub(at(1), at(2)), at(3));
  };
  for (int64_t i = 0; i < count; i += kLanes) {
    INFER_UNROLL for (int y = 0; y < 2; ++y) {
      Sums line[4];
      INFER_UNROLL for (int x = 0; x < 4; ++x) {
        line[x] = pixel(y, [&](int row) INFER_LAMBDA {
          return hn::BitCast(wrapping, hn::LoadU(d, points + (4 * row + x) * count + i));
        });
      }
      INFER_UNROLL for (int x = 0; x < 2; ++x) {
        const Sums sum = pixel(x, [&](int column) INFER_LAMBDA { return line[column]; });
        hn::StoreU(hn::ShiftRight<2>(hn::BitCast(d, sum)), d,
                   pixels + y * row_size + x * count + i);
      }
    }
  }
}

constexpr IntegerWinogradRoutines kRoutines = {Forward, Back};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const IntegerWinogradRoutines& IntegerWinogradRoutinesFor(Isa isa) {
  return *INFER_FOR_ISA(isa, kRoutines);
}

}  // namespace infer::simd
#endif
