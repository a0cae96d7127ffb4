#include "kernels/native/product/gemm_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/product/gemm_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/product/micro_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

struct F32Arithmetic : DwordRightSide {
  static constexpr Format kSums = Format::kNone;
  static constexpr int kSpareRegisters = HWY_TARGET == HWY_SSE4 ? 1 : 0;

#if HWY_TARGET == HWY_NEON
  static HWY_INLINE V LoadLeft(const float& value) { return FirstLaneLeftSide::LoadLeft(value); }
#endif

  static HWY_INLINE void Add(V left, V right, V& sum) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    // Given the choice of three forms of FMA, GCC shuffles the sums between registers and spills
    // some.
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#elif HWY_TARGET == HWY_NEON
    // There it loads so far ahead that it does the same.
    asm volatile("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(sum.raw) : "w"(left.raw), "w"(right.raw));
#else
    sum = hn::MulAdd(left, right, sum);
#endif
  }
};

void Dot(const Product& p) {
  const TileEpilogue& epilogue = p.epilogue;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* a = p.a + row * p.a_stride;
    for (int64_t column = 0; column < p.columns; ++column) {
      const float* b = reinterpret_cast<const float*>(p.b.At(column, 0).data);
      V sums[4] = {hn::Zero(kD), hn::Zero(kD), hn::Zero(kD), hn::Zero(kD)};
      int64_t k = 0;
      for (; k + 4 * kLanes <= p.depth; k += 4 * kLanes) {
        INFER_UNROLL for (int i = 0; i < 4; ++i) {
          sums[i] = hn::MulAdd(hn::LoadU(kD, a + k + i * kLanes), hn::LoadU(kD, b + k + i * kLanes),
                               sums[i]);
        }
      }
      ForEachVector(p.depth - k, [&](int64_t i, auto access) INFER_LAMBDA {
        sums[0] = hn::MulAdd(access.Load(a + k + i), access.Load(b + k + i), sums[0]);
      });
      float sum = SumOf(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
      if (epilogue.bias != nullptr) sum += epilogue.bias[column];
      if (epilogue.residual != nullptr)
        sum += epilogue.residual[row * epilogue.residual_stride + column];
      p.c[row * p.c_stride + column] =
          hn::GetLane(Clamp(Splat(sum), Splat(epilogue.low), Splat(epilogue.high)));
    }
  }
}

constexpr MicroKernels kRoutines = Tiling<F32Arithmetic>::Routines();

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const MicroKernels& F32MicroKernelsFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

DotRoutine DotRoutineFor(Isa isa) { return INFER_FOR_ISA(isa, Dot); }

}  // namespace infer::simd
#endif
