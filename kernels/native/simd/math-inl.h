// Functions of one vector. Each keeps NaN, and has the right limits at the infinities.
#if defined(INFER_KERNELS_NATIVE_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_SIMD_MATH_INL_H_
#undef INFER_KERNELS_NATIVE_SIMD_MATH_INL_H_
#else
#define INFER_KERNELS_NATIVE_SIMD_MATH_INL_H_
#endif

#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

// The highest power's coefficient comes first.
template <typename... Rest>
HWY_INLINE V Polynomial(V x, float first, Rest... rest) {
  V sum = Splat(first);
  ((sum = hn::MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

// exp(x) is power * (1 + fraction).
struct Exponential {
  V power;
  V fraction;
};

// `power` is 2^(round(x / ln 2) + shift), or 0 where that is 2^-127; the caller keeps it in range.
template <int kShift = 0>
HWY_INLINE Exponential SplitExp(V x) {
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits, exponent bias and
  // all.
  const V magic = Splat(12582912.0F + 127 + kShift);
  const V biased = hn::MulAdd(x, Splat(1.44269504F), magic);
  const V n = hn::Sub(biased, magic);
  const V r = hn::MulAdd(n, Splat(2.12194440e-4F), hn::MulAdd(n, Splat(-0.693359375F), x));
  // A minimax fit of (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
  const V tail = Polynomial(r, 0.00139464599F, 0.00836658238F, 0.0416662819F, 0.16666543F, 0.5F);
  const hn::RebindToUnsigned<D> bits;
  return {hn::BitCast(kD, hn::ShiftLeft<23>(hn::BitCast(bits, biased))),
          hn::MulAdd(hn::Mul(r, r), tail, r)};
}

// For x <= 0. Within 2 ULP, and 0 below 1e-38.
HWY_INLINE V ExpOfNegative(V x) {
  const Exponential e = SplitExp(AtLeast(Splat(-88), x));
  return hn::MulAdd(e.power, e.fraction, e.power);
}

// Within 2 ULP, and 0 below 2e-38.
HWY_INLINE V Exp(V x) {
  const Exponential e = SplitExp<-1>(Clamp(x, Splat(-87.3F), Splat(89)));
  const V half = hn::MulAdd(e.power, e.fraction, e.power);
  return hn::Add(half, half);
}

// exp(x) - 1 for x <= 0, within 2 ULP.
HWY_INLINE V Expm1OfNegative(V x) {
  const Exponential e = SplitExp(AtLeast(Splat(-20), x));
  return hn::MulAdd(e.power, e.fraction, hn::Sub(e.power, Splat(1)));
}

HWY_INLINE V LeakyRelu(V x, V slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kD)), hn::Mul(slope, x), x);
}

HWY_INLINE V Elu(V x, V alpha) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(kD)), hn::Mul(alpha, Expm1OfNegative(x)), x);
}

// Within 4 ULP.
HWY_INLINE V Sigmoid(V x) {
  const V e = ExpOfNegative(hn::Neg(hn::Abs(x)));
  return Divide(hn::IfThenElse(hn::Lt(x, hn::Zero(kD)), e, Splat(1)), hn::Add(e, Splat(1)));
}

// Within 4 ULP.
HWY_INLINE V Tanh(V x) {
  const V e = Expm1OfNegative(hn::Mul(hn::Abs(x), Splat(-2)));
  return hn::CopySign(Divide(e, hn::Add(e, Splat(2))), x);
}

// Within 6 ULP, and with half the latency of Tanh. It is a minimax fit of a ratio, up to where tanh
// is two roundings from 1.
HWY_INLINE V QuickTanh(V x) {
  x = Clamp(x, Splat(-8.66F), Splat(8.66F));
  const V square = hn::Mul(x, x);
  const V odd = Polynomial(square, 1.40356775e-08F, 2.109486e-05F, 0.0035249775F, 0.13405757F);
  const V even = Polynomial(square, 8.05338e-07F, 0.000333377F, 0.02598873F, 0.4673908F, 1.0F);
  return Clamp(Divide(hn::MulAdd(odd, hn::Mul(square, x), x), even), Splat(-1), Splat(1));
}

// log(erfc(x)) for x in [0, 4], by a minimax fit weighted for the relative error of erf.
HWY_INLINE V LogErfc(V x) {
  return hn::Mul(x,
                 Polynomial(x, -4.07077714e-05F, 0.000380999452F, -0.00125174309F, -0.000205721194F,
                            0.0193217199F, -0.102814412F, -0.636616497F, -1.12837921F));
}

// Within 4 ULP.
HWY_INLINE V Erf(V x) {
  return hn::CopySign(Expm1OfNegative(LogErfc(AtMost(Splat(4), hn::Abs(x)))), x);
}

// Within 2 ULP of |x|, and within 1e-4 of itself down to -8 and 4e-4 beyond, until it is 0 below
// 1e-36. The normal distribution's tail is 2^power, by a minimax fit weighted for those bounds.
HWY_INLINE V Gelu(V x) {
  const V size = hn::Abs(x);
  const V power =
      Polynomial(size, -1.55594374e-11F, 1.15482857e-09F, -3.71715494e-08F, 6.77761932e-07F,
                 -7.62735135e-06F, 5.3003936e-05F, -0.00019235017F, -0.000183395561F,
                 0.00716229947F, -0.0525745302F, -0.459183007F, -1.15110767F, -1.0F);
  const V magic = Splat(12582912.0F);
  const V biased = hn::Add(power, magic);
  const V mantissa = Polynomial(hn::Sub(power, hn::Sub(biased, magic)), 0.00132647273F,
                                0.00967151305F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F);
  const hn::RebindToUnsigned<D> bits;
  const auto scaled =
      hn::Add(hn::BitCast(bits, mantissa), hn::ShiftLeft<23>(hn::BitCast(bits, biased)));
  const V tail = hn::IfThenElseZero(hn::Lt(size, Splat(12.9F)), hn::BitCast(kD, scaled));
  return hn::Mul(x, hn::IfNegativeThenElse(x, tail, hn::Sub(Splat(1), tail)));
}

// Within 4 ULP of |x|.
HWY_INLINE V GeluTanh(V x) {
  const V slope = hn::MulAdd(hn::Mul(x, x), Splat(1.59576912F * 0.044715F), Splat(1.59576912F));
  return hn::Mul(x, Sigmoid(hn::Mul(x, slope)));
}

// Within 6 ULP. log(1 + e) is 2 atanh(e / (2 + e)), whose series is short for e <= 1.
HWY_INLINE V Softplus(V x) {
  const V e = ExpOfNegative(hn::Neg(hn::Abs(x)));
  const V s = Divide(e, hn::Add(e, Splat(2)));
  const V series =
      Polynomial(hn::Mul(s, s), 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  return hn::MulAdd(s, series, AtLeast(hn::Zero(kD), x));
}

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
