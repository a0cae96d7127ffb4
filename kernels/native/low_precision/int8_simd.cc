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

// Field kIndex of each dword, widened with its sign.
template <typename T, int kIndex>
HWY_INLINE auto Field(V dwords) {
  constexpr int kBits = 8 * sizeof(T);
  const hn::RebindToUnsigned<D> bits;
  const auto top = hn::ShiftLeft<32 - (kIndex + 1) * kBits>(hn::BitCast(bits, dwords));
  return hn::BitCast(bits, hn::ShiftRight<32 - kBits>(hn::BitCast(kInts, top)));
}

template <typename T, int... kIndex>
HWY_INLINE void AddFields(V left, V right, V& sum) {
  auto total = hn::BitCast(hn::RebindToUnsigned<D>(), sum);
  ((total = hn::Add(total, hn::Mul(Field<T, kIndex>(left), Field<T, kIndex>(right)))), ...);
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
    AddFields<int16_t, 0, 1>(left, right, sum);
#endif
  }
};

template <typename Arithmetic>
struct ByChannel : Arithmetic {
  static constexpr bool kByChannel = true;
};

template <typename Arithmetic, int kVectors>
void MultiplyStripByChannel(const Product& p) {
  if constexpr (kVectors > kUnitVectors) {
    if (p.columns <= kVectors * kLanes - kUnit)
      return MultiplyStripByChannel<Arithmetic, kVectors - kUnitVectors>(p);
  }
  constexpr int kRows = kLanes >= 8 || HWY_TARGET == HWY_NEON ? 4 : 1;
  Cursor cursor;
  MicroKernel<ByChannel<Arithmetic>, kRows, kVectors>::Run(p, 0, p.rows / kRows, cursor);
  if (const int64_t left = p.rows % kRows; left > 0)
    MicroKernel<ByChannel<Arithmetic>, 1, kVectors>::Run(p, p.rows - left, left, cursor);
}

template <typename Arithmetic>
void MultiplyByChannel(const Product& whole) {
  constexpr int64_t kWidth = kLanes == 16 ? 4 * kGroup : kGroup;
  Product p = whole;
  for (int64_t left = whole.columns; left > 0; left -= kWidth) {
    p.columns = std::min(left, kWidth);
    MultiplyStripByChannel<Arithmetic, kWidth / kLanes>(p);
    p.a += kWidth;
    p.b = p.b.At(0, kWidth / kGroup);
    p.c += kWidth;
    p.epilogue.Advance(kWidth);
  }
}

constexpr MicroKernels kInt16MicroKernels = Tiling<ShortArithmetic>::Routines();

#if HWY_TARGET == HWY_SSE4
const MicroKernels* FindByteTiles(const Cpu& /*cpu*/) { return nullptr; }
constexpr ChannelRoutine kBytesByChannel = nullptr;
#elif HWY_TARGET == HWY_NEON
struct DotArithmetic : DwordRightSide, FirstLaneLeftSide {
  static constexpr Format kSums = Format::kSums;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE void Add(V left, V right, V& sum) {
    asm volatile(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %2.16b, %1.4b[0]"
                 : "+w"(sum.raw)
                 : "w"(left.raw), "w"(right.raw));
  }
};

struct MatrixArithmetic : DotArithmetic {
  static HWY_INLINE void AddBlock(V left, V right, V& sums) {
    asm volatile(".arch armv8.2-a+i8mm\n\tsmmla %0.4s, %1.16b, %2.16b"
                 : "+w"(sums.raw)
                 : "w"(left.raw), "w"(right.raw));
  }
};

struct LaneArithmetic : DotArithmetic {
  static HWY_INLINE void Add(V left, V right, V& sum) {
    asm volatile(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %2.16b, %1.16b"
                 : "+w"(sum.raw)
                 : "w"(left.raw), "w"(right.raw));
  }
};

constexpr ChannelRoutine kBytesByChannel = MultiplyByChannel<LaneArithmetic>;
constexpr MicroKernels kDotRoutines = Tiling<DotArithmetic>::Routines();
constexpr MicroKernels kMatrixRoutines = Tiling<MatrixArithmetic>::Routines();
const MicroKernels* FindByteTiles(const Cpu& cpu) {
  return cpu.i8mm ? &kMatrixRoutines : &kDotRoutines;
}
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
    AddFields<int8_t, 0, 1, 2, 3>(left, right, sum);
#endif
  }
};

constexpr MicroKernels kByteRoutines = Tiling<ByteArithmetic>::Routines();
const MicroKernels* FindByteTiles(const Cpu& /*cpu*/) { return &kByteRoutines; }
constexpr ChannelRoutine kBytesByChannel = MultiplyByChannel<ByteArithmetic>;
#endif

ChannelRoutine FindChannelRoutine(const Packing& packing) {
  return packing == kInt8x4 ? kBytesByChannel : MultiplyByChannel<ShortArithmetic>;
}

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const MicroKernels* Int8MicroKernelsFor(const Cpu& cpu) {
  return cpu.isa == Isa::kScalar || cpu.vnni ? INFER_FOR_ISA(cpu.isa, FindByteTiles)(cpu) : nullptr;
}

ChannelRoutine ChannelRoutineFor(Isa isa, const Packing& packing) {
  return INFER_FOR_ISA(isa, FindChannelRoutine)(packing);
}

const MicroKernels& Int16MicroKernelsFor(Isa isa) {
  return *INFER_FOR_ISA(isa, kInt16MicroKernels);
}

}  // namespace infer::simd
#endif
