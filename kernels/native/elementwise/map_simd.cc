#include "kernels/native/elementwise/map_simd.h"

#include "kernels/native/elementwise/libm_simd.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/elementwise/map_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

using op::BinaryKind;
using op::UnaryKind;

template <UnaryKind kKind>
HWY_INLINE V Apply(V x, V alpha, V beta) {
  using enum UnaryKind;
  const V zero = hn::Zero(kD);
  if constexpr (kKind == kClamp) return Clamp(x, alpha, beta);
  if constexpr (kKind == kLeakyRelu) return LeakyRelu(x, alpha);
  if constexpr (kKind == kElu) return Elu(x, alpha);
  if constexpr (kKind == kHardSigmoid) return Clamp(hn::MulAdd(alpha, x, beta), zero, Splat(1));
  if constexpr (kKind == kHardSwish) return hn::Mul(x, Apply<kHardSigmoid>(x, alpha, beta));
  if constexpr (kKind == kSigmoid) return Sigmoid(x);
  if constexpr (kKind == kSilu) return hn::Mul(x, Sigmoid(hn::Mul(alpha, x)));
  if constexpr (kKind == kTanh) return Tanh(x);
  if constexpr (kKind == kGelu) return Gelu(x);
  if constexpr (kKind == kGeluTanh) return GeluTanh(x);
  if constexpr (kKind == kSoftplus) return Softplus(x);
  if constexpr (kKind == kErf) return Erf(x);
  if constexpr (kKind == kExp) return Exp(x);
  if constexpr (kKind == kSqrt) return hn::Sqrt(x);
  if constexpr (kKind == kReciprocal) return Divide(Splat(1), x);
  if constexpr (kKind == kAbs) return hn::Abs(x);
  if constexpr (kKind == kNeg) return hn::Neg(x);
  if constexpr (kKind == kSign)
    return hn::IfThenElse(hn::Gt(hn::Abs(x), zero), hn::CopySign(Splat(1), x), hn::Abs(x));
  if constexpr (kKind == kFloor) return hn::Floor(x);
  if constexpr (kKind == kCeil) return hn::Ceil(x);
  if constexpr (kKind == kRound) return hn::Round(x);
}

template <UnaryKind kKind>
void MapUnary(const op::Activation& function, const float* in, float* out, int64_t count,
              int64_t rows, int64_t stride) {
  const V alpha = Splat(function.alpha);
  const V beta = Splat(function.beta);
  for (; rows > 0; --rows, in += stride, out += stride) {
    MapValues(in, count, out,
              [&](V x, auto /*access*/) INFER_LAMBDA { return Apply<kKind>(x, alpha, beta); });
  }
}

template <UnaryKind... kKinds>
UnaryRoutine FindAmong(UnaryKind kind) {
  UnaryRoutine found = nullptr;
  ((found = kind == kKinds ? MapUnary<kKinds> : found), ...);
  return found;
}

UnaryRoutine FindUnary(UnaryKind kind) {
  using enum UnaryKind;
  return FindAmong<kClamp, kLeakyRelu, kElu, kHardSigmoid, kHardSwish, kSigmoid, kSilu, kTanh,
                   kGelu, kGeluTanh, kSoftplus, kErf, kExp, kSqrt, kReciprocal, kAbs, kNeg, kSign,
                   kFloor, kCeil, kRound>(kind);
}

template <BinaryKind kKind>
HWY_INLINE V Apply(V a, V b) {
  using enum BinaryKind;
  if constexpr (kKind == kAdd) return hn::Add(a, b);
  if constexpr (kKind == kSub) return hn::Sub(a, b);
  if constexpr (kKind == kMul) return hn::Mul(a, b);
  if constexpr (kKind == kDiv) return Divide(a, b);
  if constexpr (kKind == kMin) return Smaller(a, b);
  if constexpr (kKind == kMax) return Larger(a, b);
  if constexpr (kKind == kPRelu) return LeakyRelu(a, b);
}

template <BinaryKind kKind, bool kRepeatA, bool kRepeatB>
HWY_INLINE void MapRows(Operand a, Operand b, float* out, int64_t count, int64_t rows) {
  for (; rows > 0; --rows, a.data += a.row_stride, b.data += b.row_stride, out += count) {
    const V repeated = Splat(kRepeatA ? *a.data : *b.data);
    ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
      const V left = kRepeatA ? repeated : access.Load(a.data + i);
      access.Store(Apply<kKind>(left, kRepeatB ? repeated : access.Load(b.data + i)), out + i);
    });
  }
}

template <BinaryKind kKind>
void MapBinary(Operand a, Operand b, float* out, int64_t count, int64_t rows) {
  if (a.repeats) {
    MapRows<kKind, true, false>(a, b, out, count, rows);
  } else if (b.repeats) {
    MapRows<kKind, false, true>(a, b, out, count, rows);
  } else {
    MapRows<kKind, false, false>(a, b, out, count, rows);
  }
}

template <BinaryKind... kKinds>
BinaryRoutine FindAmong(BinaryKind kind) {
  BinaryRoutine found = nullptr;
  ((found = kind == kKinds ? MapBinary<kKinds> : found), ...);
  return found;
}

BinaryRoutine FindBinary(BinaryKind kind) {
  using enum BinaryKind;
  return FindAmong<kAdd, kSub, kMul, kDiv, kMin, kMax, kPRelu>(kind);
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

UnaryRoutine UnaryRoutineFor(Isa isa, op::UnaryKind kind) {
  const UnaryRoutine routine = INFER_FOR_ISA(isa, FindUnary)(kind);
  return routine != nullptr ? routine : LibmRoutineFor(isa, kind);
}
BinaryRoutine BinaryRoutineFor(Isa isa, op::BinaryKind kind) {
  return INFER_FOR_ISA(isa, FindBinary)(kind);
}

}  // namespace infer::simd
#endif
