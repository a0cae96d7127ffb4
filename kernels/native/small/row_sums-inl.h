// One row times a few vectors of packed columns.
#if defined(INFER_KERNELS_NATIVE_SMALL_ROW_SUMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SMALL_ROW_SUMS_INL_H_
#undef INFER_KERNELS_NATIVE_SMALL_ROW_SUMS_INL_H_
#else
#define INFER_KERNELS_NATIVE_SMALL_ROW_SUMS_INL_H_
#endif

#include <type_traits>

#include "kernels/native/product/gemm_simd.h"
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

// One row waits on its own sums, so each is taken in several parts: eight multiplications are then
// under way, which is what two units with a latency of four need.
template <int kVectors>
class RowSums {
 public:
  // `start(v)` is what the sums of a vector start from.
  template <typename Start>
  HWY_INLINE explicit RowSums(Start start) {
    ForEach<kParts * kVectors>([&](auto i) INFER_LAMBDA {
      sums_[i] = i / kVectors == kParts - 1 ? start(i % kVectors) : hn::Zero(kD);
    });
  }

  // `weights` is the first of `depth` rows in a panel, and the next panel is `panel_size` further.
  HWY_INLINE void Add(const float* in, int64_t depth, const float* weights, int64_t panel_size) {
    for (const float* end = in + (depth & -kParts); in != end;)
      Take<0, kParts>(in, weights, panel_size);
    if (HWY_LIKELY(depth % kParts == 0)) return;
    if constexpr (kParts > 4) {
      if ((depth & 4) != 0) Take<3, 4>(in, weights, panel_size);
    }
    if constexpr (kParts > 2) {
      if ((depth & 2) != 0) Take<1, 2>(in, weights, panel_size);
    }
    if ((depth & 1) != 0) Take<0, 1>(in, weights, panel_size);
  }

  HWY_INLINE void Total(V (&totals)[1][kVectors]) const {
    ForEach<kVectors>([&](auto v) INFER_LAMBDA { totals[0][v] = Sum<v, 0, kParts>(); });
  }

 private:
  static constexpr int kParts = kVectors == 1 ? 8 : kVectors == 2 ? 4 : 2;

  // Unless every index is a constant from the start, GCC leaves the sums in memory.
  template <int kCount, typename Body>
  static HWY_INLINE void ForEach(Body body) {
    if constexpr (kCount > 0) {
      ForEach<kCount - 1>(body);
      body(std::integral_constant<int, kCount - 1>());
    }
  }

  template <int kFirstPart, int kCount>
  HWY_INLINE void Take(const float*& in, const float*& weights, int64_t panel_size) {
    ForEach<kCount * kVectors>([&](auto i) INFER_LAMBDA {
      constexpr int64_t kColumn = i % kVectors * kLanes;
      const float* column = weights + kColumn / kGroup * panel_size + kColumn % kGroup;
      V& sum = sums_[kFirstPart * kVectors + i];
      sum = hn::MulAdd(Splat(in[i / kVectors]), hn::LoadU(kD, column + i / kVectors * kGroup), sum);
    });
    in += kCount;
    weights += kCount * kGroup;
  }

  template <int kVector, int kFirstPart, int kCount>
  HWY_INLINE V Sum() const {
    if constexpr (kCount == 1) {
      return sums_[kFirstPart * kVectors + kVector];
    } else {
      return hn::Add(Sum<kVector, kFirstPart, kCount / 2>(),
                     Sum<kVector, kFirstPart + kCount / 2, kCount / 2>());
    }
  }

  V sums_[kParts * kVectors];
};

// Where a column starts in panels of that size.
HWY_INLINE const float* ColumnOf(const float* panels, int64_t panel_size, uint64_t column) {
  return panels + static_cast<int64_t>(column / kGroup) * panel_size + column % kGroup;
}

// Covers the columns with calls to body(first column, vectors), whose second argument is a constant
// up to 4. The last block ends within the last panel.
template <typename Body>
HWY_INLINE void ForEachBlock(int64_t columns, Body body) {
  constexpr int64_t kLeastForFour = kLanes >= 8 ? 3 * kLanes : 0;
  int64_t column = 0;
  for (; columns - column > kLeastForFour; column += 4 * kLanes)
    body(column, std::integral_constant<int, 4>());
  if constexpr (kLanes >= 8) {
    if (columns - column > 2 * kLanes) {
      body(column, std::integral_constant<int, 3>());
    } else if (columns - column > kLanes) {
      body(column, std::integral_constant<int, 2>());
    } else if (columns > column) {
      body(column, std::integral_constant<int, 1>());
    }
  }
}

// A masked load has to wait until a store to its memory has reached the cache, and so does any load
// after a masked store. These two mask only a vector that `count` cuts short.
HWY_INLINE V LoadUpTo(const float* from, int64_t count) {
  return count >= kLanes ? hn::LoadU(kD, from) : Part(count).Load(from);
}
HWY_INLINE void StoreUpTo(V x, float* to, int64_t count) {
  count >= kLanes ? hn::StoreU(x, kD, to) : Part(count).Store(x, to);
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
