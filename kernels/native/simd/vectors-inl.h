// Vectors of f32, and loops over them that touch nothing past the end.
#if defined(INFER_KERNELS_NATIVE_SIMD_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SIMD_VECTORS_INL_H_
#undef INFER_KERNELS_NATIVE_SIMD_VECTORS_INL_H_
#else
#define INFER_KERNELS_NATIVE_SIMD_VECTORS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "hwy/highway.h"

// Whole unrolling is what keeps an array of vectors in registers. Where nearly every CPU has
// vectors, scalar code is better small.
#undef INFER_UNROLL
#if (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128) && (HWY_ARCH_X86_64 || HWY_ARCH_ARM_A64)
#define INFER_UNROLL _Pragma("GCC unroll 1")
#else
#define INFER_UNROLL _Pragma("GCC unroll 32")
#endif

#ifndef INFER_LAMBDA
// For a plain loop that the compiler vectorises, whose result may be in an operand's place.
#ifdef __clang__
#define INFER_INDEPENDENT _Pragma("clang loop interleave_count(2)")
#else
#define INFER_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define INFER_LAMBDA __attribute__((always_inline)) HWY_ATTR
#endif

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
inline constexpr D kD;
inline constexpr int64_t kLanes = hn::MaxLanes(kD);
inline constexpr bool kX86 =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4;

HWY_INLINE V Splat(float value) { return hn::Set(kD, value); }

// These keep a NaN in `x`. x86 gives the second operand where either is NaN.
HWY_INLINE V AtLeast(V low, V x) {
  return kX86 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE V AtMost(V high, V x) {
  return kX86 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}
HWY_INLINE V Clamp(V x, V low, V high) { return AtMost(high, AtLeast(low, x)); }
// These keep one in either.
HWY_INLINE V Larger(V a, V b) { return hn::IfThenElse(hn::Eq(a, a), AtLeast(a, b), a); }
HWY_INLINE V Smaller(V a, V b) { return hn::IfThenElse(hn::Eq(a, a), AtMost(a, b), a); }

HWY_INLINE V Divide(V a, V b) {
#if HWY_TARGET == HWY_EMU128
  // Highway 1.2's emulation gives 0 for a division by 0.
  for (int i = 0; i < kLanes; ++i) a.raw[i] /= b.raw[i];
  return a;
#else
  return hn::Div(a, b);
#endif
}

HWY_INLINE float SumOf(V x) { return hn::GetLane(hn::SumOfLanes(kD, x)); }

// An array of vectors that is to stay in registers. NEON's have a constructor, and GCC keeps an
// array on the stack if a long loop constructs it.
template <typename Array>
#if HWY_TARGET == HWY_NEON
union Registers {
  HWY_INLINE Registers() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
#else
struct Registers {
#endif
  Array vectors;
};

// Maps a block of vectors that stay in registers.
template <int kRows, int kVectors, typename Function>
HWY_INLINE void Update(V (&x)[kRows][kVectors], Function function) {
  INFER_UNROLL for (int r = 0; r < kRows; ++r) {
    INFER_UNROLL for (int v = 0; v < kVectors; ++v) x[r][v] = function(x[r][v]);
  }
}

// Two ways to reach memory: a whole vector, or its first lanes.
struct Whole {
  static constexpr int64_t lanes() { return kLanes; }
  HWY_INLINE V Load(const float* from) const { return hn::LoadU(kD, from); }
  HWY_INLINE void Store(V x, float* to) const { hn::StoreU(x, kD, to); }
  HWY_INLINE V Else(V x, V /*other*/) const { return x; }
};

class Part {
 public:
  HWY_INLINE explicit Part(int64_t lanes)
      : lanes_(lanes < 0 ? 0 : std::min(lanes, kLanes)), mask_(hn::FirstN(kD, lanes_)) {}

  int64_t lanes() const { return lanes_; }

  // The other lanes are zero.
  HWY_INLINE V Load(const float* from) const {
    if (HWY_TARGET != HWY_AVX3 && lanes_ == kLanes) return hn::LoadU(kD, from);
    if constexpr (kMasks) return hn::MaskedLoad(mask_, kD, from);
    float lanes[kLanes] = {};
    for (int64_t i = 0; i < lanes_; ++i) lanes[i] = from[i];
    return hn::LoadU(kD, lanes);
  }
  HWY_INLINE void Store(V x, float* to) const {
    if (HWY_TARGET != HWY_AVX3 && lanes_ == kLanes) {
      hn::StoreU(x, kD, to);
    } else if constexpr (kMasks) {
      hn::BlendedStore(x, mask_, kD, to);
    } else {
      float lanes[kLanes];
      hn::StoreU(x, kD, lanes);
      for (int64_t i = 0; i < lanes_; ++i) to[i] = lanes[i];
    }
  }
  // `x`, with `other` in the other lanes.
  HWY_INLINE V Else(V x, V other) const { return hn::IfThenElse(mask_, x, other); }

 private:
  // Elsewhere a masked access reads or writes the whole vector.
  static constexpr bool kMasks = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;
  int64_t lanes_;
  hn::Mask<D> mask_;
};

// Calls body(index, access) for each vector of `count` values.
template <typename Body>
HWY_INLINE void ForEachVector(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole());
  if constexpr (kLanes > 1) {
    if (i < count) body(i, Part(count - i));
  }
}

// Maps `count` values by a function with a long chain of operations. Several vectors are under way
// at once, since a CPU's window holds too few such chains to keep it busy.
template <typename Function>
HWY_INLINE void MapValues(const float* in, int64_t count, float* out, Function function) {
  constexpr int kTogether = kLanes >= 8 || HWY_TARGET == HWY_NEON ? 4 : 0;
  int64_t at = 0;
  if constexpr (kTogether > 0) {
    for (; at + kTogether * kLanes <= count; at += kTogether * kLanes) {
      V x[kTogether];
      INFER_UNROLL for (int i = 0; i < kTogether; ++i) x[i] =
          function(hn::LoadU(kD, in + at + i * kLanes), Whole());
      INFER_UNROLL for (int i = 0; i < kTogether; ++i) hn::StoreU(x[i], kD, out + at + i * kLanes);
    }
  }
  for (; at < count; at += kLanes) {
    const Part part(count - at);
    part.Store(function(part.Load(in + at), part), out + at);
  }
}

// ForEachVector for a large body, with one copy of it where masks are free or speed is no aim.
template <typename Body>
HWY_INLINE void ForEachPart(int64_t count, Body body) {
  if constexpr (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON) return ForEachVector(count, body);
  Part part(kLanes);
  for (int64_t i = 0; i < count; i += kLanes) {
    if (HWY_UNLIKELY(i + kLanes > count)) part = Part(count - i);
    body(i, part);
  }
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
