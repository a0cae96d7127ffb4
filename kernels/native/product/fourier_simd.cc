#include "kernels/native/product/fourier_simd.h"

#include <utility>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/product/fourier_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kWide;
constexpr int64_t kWideLanes = hn::MaxLanes(kWide);
using Wide = hn::Vec<hn::ScalableTag<double>>;

struct Complex {
  Wide re;
  Wide im;

  // An implicit constructor would not be compiled for NEON, whose vectors have one of their own.
  HWY_INLINE Complex() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Complex(Wide real, Wide imaginary) : re(real), im(imaginary) {}

  static HWY_INLINE Complex At(const double* values, int64_t index) {
    return {hn::Load(kWide, values + 2 * index * kWideLanes),
            hn::Load(kWide, values + (2 * index + 1) * kWideLanes)};
  }
  HWY_INLINE void Store(double* values, int64_t index) const {
    hn::Store(re, kWide, values + 2 * index * kWideLanes);
    hn::Store(im, kWide, values + (2 * index + 1) * kWideLanes);
  }
  HWY_INLINE Complex Plus(const Complex& z) const { return {hn::Add(re, z.re), hn::Add(im, z.im)}; }
  HWY_INLINE Complex Minus(const Complex& z) const {
    return {hn::Sub(re, z.re), hn::Sub(im, z.im)};
  }
  HWY_INLINE Complex TimesMinusI() const { return {im, hn::Neg(re)}; }
  HWY_INLINE Complex Times(const double* root) const {
    const Wide c = hn::Set(kWide, root[0]);
    const Wide s = hn::Set(kWide, root[1]);
    return {hn::NegMulAdd(im, s, hn::Mul(re, c)), hn::MulAdd(re, s, hn::Mul(im, c))};
  }
  HWY_INLINE Complex PlusScaled(const Complex& z, double factor) const {
    return {hn::MulAdd(z.re, hn::Set(kWide, factor), re),
            hn::MulAdd(z.im, hn::Set(kWide, factor), im)};
  }
};

// The transform of an odd number of values. Each shares its cosines with its mirror image.
template <typename Get, typename Put>
HWY_INLINE void OddButterfly(const Transform& t, int64_t radix, Get get, Put put) {
  Complex sums[Transform::kMostRadix / 2 + 1];
  Complex differences[Transform::kMostRadix / 2 + 1];
  const Complex first = get(0);
  Complex total = first;
  for (int64_t j = 1; 2 * j < radix; ++j) {
    sums[j] = get(j).Plus(get(radix - j));
    differences[j] = get(j).Minus(get(radix - j));
    total = total.Plus(sums[j]);
  }
  put(0, total);
  const int64_t unit = t.length / radix;
  for (int64_t k = 1; 2 * k < radix; ++k) {
    Complex even = first;
    Complex odd = {hn::Zero(kWide), hn::Zero(kWide)};
    for (int64_t j = 1, turn = k; 2 * j < radix; ++j, turn += turn + k < radix ? k : k - radix) {
      even = even.PlusScaled(sums[j], t.roots[2 * turn * unit]);
      odd = odd.PlusScaled(differences[j], t.roots[2 * turn * unit + 1]);
    }
    put(k, even.Minus(odd.TimesMinusI()));
    put(radix - k, even.Plus(odd.TimesMinusI()));
  }
}

// Stockham's order, which needs no permutation: `stride` transforms of `radix * parts` values each
// become `radix * stride` of `parts`.
double* Fourier(const Transform& t, double* values, double* spare) {
  int64_t stride = 1;
  for (const int64_t radix : t.radices) {
    const int64_t parts = t.length / stride / radix;
    for (int64_t part = 0; part < parts; ++part) {
      for (int64_t q = 0; q < stride; ++q) {
        const auto get = [&](int64_t j) INFER_LAMBDA {
          return Complex::At(values, q + stride * (part + j * parts));
        };
        const auto put = [&](int64_t k, const Complex& z) INFER_LAMBDA {
          (k == 0 ? z : z.Times(t.roots + 2 * k * part * stride))
              .Store(spare, q + stride * (radix * part + k));
        };
        if (radix == 4) {
          const Complex sums[] = {get(0).Plus(get(2)), get(1).Plus(get(3))};
          const Complex differences[] = {get(0).Minus(get(2)), get(1).Minus(get(3)).TimesMinusI()};
          put(0, sums[0].Plus(sums[1]));
          put(1, differences[0].Plus(differences[1]));
          put(2, sums[0].Minus(sums[1]));
          put(3, differences[0].Minus(differences[1]));
        } else if (radix == 2) {
          put(0, get(0).Plus(get(1)));
          put(1, get(0).Minus(get(1)));
        } else {
          OddButterfly(t, radix, get, put);
        }
      }
    }
    std::swap(values, spare);
    stride *= radix;
  }
  return values;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

int64_t FourierLanesFor(Isa isa) { return *INFER_FOR_ISA(isa, kWideLanes); }
FourierRoutine FourierRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Fourier); }

}  // namespace infer::simd
#endif
