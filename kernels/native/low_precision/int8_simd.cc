#include "kernels/native/low_precision/micro_kernels.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/low_precision/int8_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/product/micro_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

// Field kIndex of each dword, widened with its sign if T has one.
template <typename T, int kIndex>
HWY_INLINE auto Field(V dwords) {
  constexpr int kBits = 8 * sizeof(T);
  const hn::RebindToUnsigned<D> bits;
  const hn::Rebind<std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>, D> wide;
  const auto top = hn::ShiftLeft<32 - (kIndex + 1) * kBits>(hn::BitCast(bits, dwords));
  return hn::BitCast(bits, hn::ShiftRight<32 - kBits>(hn::BitCast(wide, top)));
}

template <typename Left, typename Right, int... kIndex>
HWY_INLINE void AddFields(V left, V right, V& sum) {
  auto total = hn::BitCast(hn::RebindToUnsigned<D>(), sum);
  ((total = hn::Add(total, hn::Mul(Field<Left, kIndex>(left), Field<Right, kIndex>(right)))), ...);
  sum = hn::BitCast(kD, total);
}

struct ShortArithmetic : DwordRightSide {
  static constexpr Format kSums = Format::kSums;
  static constexpr int kSpareRegisters = 1;

  static HWY_INLINE void Add(V left, V right, V& sum) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    V products;
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(products.raw)
                 : "v"(left.raw), "v"(right.raw));
#elif HWY_TARGET == HWY_SSE4
    asm("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sum.raw), "+x"(left.raw) : "x"(right.raw));
#else
    AddFields<int16_t, int16_t, 0, 1>(left, right, sum);
#endif
  }
};

constexpr MicroKernels kInt16MicroKernels = Tiling<ShortArithmetic>::Routines();

#if HWY_TARGET == HWY_SSE4 || HWY_TARGET == HWY_NEON
constexpr const MicroKernels* kInt8MicroKernels = nullptr;
#else
struct ByteArithmetic : DwordRightSide {
  static constexpr Format kSums = Format::kSums;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE void Add(V left, V right, V& sum) {
#if HWY_TARGET == HWY_AVX3
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#elif HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
#else
    AddFields<uint8_t, int8_t, 0, 1, 2, 3>(left, right, sum);
#endif
  }
};

constexpr MicroKernels kByteRoutines = Tiling<ByteArithmetic>::Routines();
constexpr const MicroKernels* kInt8MicroKernels = &kByteRoutines;
#endif

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const MicroKernels* Int8MicroKernelsFor(const Cpu& cpu) {
  return cpu.isa == Isa::kScalar || cpu.vnni ? *INFER_FOR_ISA(cpu.isa, kInt8MicroKernels) : nullptr;
}

const MicroKernels& Int16MicroKernelsFor(Isa isa) {
  return *INFER_FOR_ISA(isa, kInt16MicroKernels);
}

}  // namespace infer::simd
#endif
