#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/low_precision/bf16_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/product/micro_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_AVX2
constexpr const MicroKernels* kBf16MicroKernels = nullptr;
#else
#if HWY_TARGET == HWY_NEON
struct Bf16Arithmetic : DwordRightSide, FirstLaneLeftSide {
  static constexpr Format kSums = Format::kF32;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE void Add(V left, V right, V& sum) {
    asm volatile(".arch armv8.2-a+bf16\n\tbfdot %0.4s, %2.8h, %1.2h[0]"
                 : "+w"(sum.raw)
                 : "w"(left.raw), "w"(right.raw));
  }
  // It rounds as two of the above do.
  static HWY_INLINE void AddBlock(V left, V right, V& sums) {
    asm volatile(".arch armv8.2-a+bf16\n\tbfmmla %0.4s, %1.8h, %2.8h"
                 : "+w"(sums.raw)
                 : "w"(left.raw), "w"(right.raw));
  }
};
#else
struct Bf16Arithmetic : DwordRightSide {
  static constexpr Format kSums = Format::kF32;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE void Add(V left, V right, V& sum) {
#if HWY_TARGET == HWY_AVX3
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#else
    const hn::RebindToUnsigned<D> bits;
    const auto first = [&](V x) {
      return hn::BitCast(kD, hn::ShiftLeft<16>(hn::BitCast(bits, x)));
    };
    const auto second = [&](V x) { return hn::And(x, hn::BitCast(kD, hn::Set(bits, 0xffff0000))); };
    sum = hn::MulAdd(first(left), first(right), hn::MulAdd(second(left), second(right), sum));
#endif
  }
};
#endif

constexpr MicroKernels kBf16Routines = Tiling<Bf16Arithmetic>::Routines();
constexpr const MicroKernels* kBf16MicroKernels = &kBf16Routines;
#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const MicroKernels* Bf16MicroKernelsFor(const Cpu& cpu) {
  return cpu.isa == Isa::kScalar || cpu.bf16 ? *INFER_FOR_ISA(cpu.isa, kBf16MicroKernels) : nullptr;
}

}  // namespace infer::simd
#endif
