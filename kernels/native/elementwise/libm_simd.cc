#include "kernels/native/elementwise/libm_simd.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/elementwise/libm_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "hwy/contrib/math/math-inl.h"
#include "kernels/native/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::UnaryKind;

constexpr float kLeast = std::numeric_limits<float>::min();
constexpr float kMost = std::numeric_limits<float>::max();

// `fast` holds from `low` to `high`, and the C library takes the other values.
template <typename Fast>
HWY_INLINE void MapWithin(const float* in, float* out, int64_t count, float low, float high,
                          Fast fast, float (*exact)(float)) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Part part(count - at);
    const V x = part.Else(part.Load(in + at), Splat(high));
    const auto within = hn::And(hn::Ge(x, Splat(low)), hn::Le(x, Splat(high)));
    part.Store(fast(hn::IfThenElse(within, x, Splat(high))), out + at);
    if (HWY_LIKELY(hn::AllTrue(kD, within))) continue;
    float lanes[kLanes];
    hn::StoreU(x, kD, lanes);
    for (int64_t i = 0; i < part.lanes(); ++i) {
      if (!(lanes[i] >= low && lanes[i] <= high)) out[at + i] = exact(lanes[i]);
    }
  }
}

template <UnaryKind kKind>
void MapLibm(const op::Activation& /*function*/, const float* in, float* out, int64_t count,
             int64_t rows, int64_t stride) {
  using enum UnaryKind;
#define INFER_MAP(kind, low, high, exact, ...) \
  if constexpr (kKind == (kind))               \
  MapWithin(in, out, count, low, high, [](V x) INFER_LAMBDA { return __VA_ARGS__; }, exact)
  for (; rows > 0; --rows, in += stride, out += stride) {
    INFER_MAP(kLog, kLeast, kMost, logf, hn::Log(kD, x));
    INFER_MAP(kLog1p, -0.9F, 1e30F, log1pf, hn::Log1p(kD, x));
    INFER_MAP(kExpm1, -80, 80, expm1f, hn::Expm1(kD, x));
    INFER_MAP(kSin, -39000, 39000, sinf, hn::Sin(kD, x));
    INFER_MAP(kCos, -39000, 39000, cosf, hn::Cos(kD, x));
    INFER_MAP(kTan, -100, 100, tanf, Divide(hn::Sin(kD, x), hn::Cos(kD, x)));
    INFER_MAP(kAsin, -1, 1, asinf, hn::Asin(kD, x));
    INFER_MAP(kAcos, -1, 1, acosf, hn::Acos(kD, x));
    INFER_MAP(kAtan, -1e30F, 1e30F, atanf, hn::Atan(kD, x));
    INFER_MAP(kSinh, -80, 80, sinhf, hn::Sinh(kD, x));
    INFER_MAP(kCosh, -80, 80, coshf, hn::MulAdd(Exp(x), Splat(0.5F), Divide(Splat(0.5F), Exp(x))));
    INFER_MAP(kAsinh, -1e18F, 1e18F, asinhf, hn::Asinh(kD, x));
    INFER_MAP(kAcosh, 1, 1e18F, acoshf, hn::Acosh(kD, x));
    INFER_MAP(kAtanh, -0.9999F, 0.9999F, atanhf, hn::Atanh(kD, x));
  }
#undef INFER_MAP
}

template <UnaryKind... kKinds>
UnaryRoutine FindAmong(UnaryKind kind) {
  UnaryRoutine found = nullptr;
  ((found = kind == kKinds ? MapLibm<kKinds> : found), ...);
  return found;
}

UnaryRoutine FindLibm(UnaryKind kind) {
  using enum UnaryKind;
  return FindAmong<kLog, kLog1p, kExpm1, kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh,
                   kAsinh, kAcosh, kAtanh>(kind);
}

// Whole powers of whole numbers must come out exact, which takes the digits of an f64.
void Power(const float* bases, const float* exponents, float* out, int64_t count) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> narrow;
  constexpr int64_t kBlock = 32;
  for (int64_t at = 0; at < count; at += kBlock) {
    const int64_t size = std::min(kBlock, count - at);
    float x[kBlock] = {};
    float y[kBlock] = {};
    float powers[kBlock];
    std::copy_n(bases + at, size, x);
    std::copy_n(exponents + at, size, y);
    const auto ordinary = [&](int64_t i) {
      return (x[i] >= kLeast) & (x[i] <= kMost) & (std::abs(y[i]) <= kMost);
    };
    for (int64_t i = 0; i < kBlock; ++i) powers[i] = ordinary(i) ? x[i] : 1;
    for (int64_t i = 0; i < kBlock; i += hn::MaxLanes(wide)) {
      const auto logarithm =
          hn::Mul(hn::Log(wide, hn::PromoteTo(wide, hn::LoadU(narrow, powers + i))),
                  hn::PromoteTo(wide, hn::LoadU(narrow, y + i)));
      const auto limit = hn::Set(wide, 200);
      hn::StoreU(hn::DemoteTo(narrow, hn::Exp(wide, hn::Clamp(logarithm, hn::Neg(limit), limit))),
                 narrow, powers + i);
    }
    for (int64_t i = 0; i < size; ++i)
      out[at + i] = ordinary(i) && powers[i] < kMost ? powers[i] : std::pow(x[i], y[i]);
  }
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

UnaryRoutine LibmRoutineFor(Isa isa, op::UnaryKind kind) {
  return INFER_FOR_ISA(isa, FindLibm)(kind);
}
PowerRoutine PowerRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Power); }

}  // namespace infer::simd
#endif
