#include "kernels/native/reduction/lrn_simd.h"

#include <algorithm>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/reduction/lrn_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

void Lrn(const op::Lrn& op, const float* in, int64_t rows, int64_t count, float* squares,
         float* out) {
  const int64_t reach = op.before + op.after;
  const bool fourth_root = op.beta == 0.75F;
  const V alpha = Splat(op.alpha);
  const V bias = Splat(op.bias);
  std::fill_n(squares, count + reach, 0.0F);
  for (float* middle = squares + op.before; rows > 0; --rows, in += count, out += count) {
    ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
      const V x = access.Load(in + i);
      access.Store(hn::Mul(x, x), middle + i);
    });
    ForEachVector(count, [&](int64_t i, auto access) INFER_LAMBDA {
      V sum = access.Load(squares + i);
      for (int64_t j = 1; j <= reach; ++j) sum = hn::Add(sum, access.Load(squares + i + j));
      const V root = hn::Sqrt(hn::MulAdd(alpha, sum, bias));
      access.Store(Divide(access.Load(in + i), fourth_root ? hn::Mul(root, hn::Sqrt(root)) : root),
                   out + i);
    });
  }
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

LrnRoutine LrnRoutineFor(Isa isa, float beta) {
  return beta == 0.5F || beta == 0.75F ? INFER_FOR_ISA(isa, Lrn) : nullptr;
}

}  // namespace infer::simd
#endif
