#include "kernels/native/convolution/winograd_simd.h"

#include <array>
#include <utility>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/convolution/winograd_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

template <int kPoints>
struct Transform {
  static constexpr int kPairs = kPoints / 2 - 1;

  struct Table {
    float products[kPairs + 1][5];  // Without each pair, and then with all.
    float powers[kPairs][kPoints];
  };
  static constexpr Table kTable = [] {
    Table table = {};
    for (int pair = 0; pair <= kPairs; ++pair) {
      for (int i = 0; i < 5; ++i)
        table.products[pair][i] = static_cast<float>(WinogradProduct(kPoints, pair)[i]);
      double power = 1;
      for (int i = 0; i < kPoints && pair < kPairs; ++i, power *= WinogradPairs(kPoints)[pair]) {
        table.powers[pair][i] = static_cast<float>(power);
      }
    }
    return table;
  }();

  // Applies one of the products, whose highest coefficient is 1, to every other line from `first`.
  static HWY_INLINE V Combine(const V (&d)[kPoints], int first, int product) {
    const int degree = product == kPairs ? kPairs : kPairs - 1;
    V sum = d[first + 2 * degree];
    INFER_UNROLL for (int i = 0; i < kPairs; ++i) {
      if (i < degree) sum = hn::MulAdd(Splat(kTable.products[product][i]), d[first + 2 * i], sum);
    }
    return sum;
  }

  template <bool kClipped>
  static HWY_INLINE void ForwardLines(Lines lines, int64_t begin, int64_t end) {
    for (; lines.repeats > 0;
         --lines.repeats, lines.in += lines.in_step, lines.out += lines.out_step) {
      ForEachPart(lines.count, [&](int64_t at, auto access) INFER_LAMBDA {
        V d[kPoints];
        const float* in = lines.in + at;
        asm("" : "+r"(in));  // Keeps the compiler from holding a pointer for every line.
        INFER_UNROLL for (int i = 0; i < kPoints; ++i) {
          d[i] = !kClipped || (i >= begin && i < end) ? access.Load(in + i * lines.in_stride)
                                                      : hn::Zero(kD);
        }
        float* out = lines.out + at;
        const auto put = [&](V value) INFER_LAMBDA {
          asm("" : "+r"(out));
          access.Store(value, out);
          out += lines.out_stride;
        };
        put(Combine(d, 0, kPairs));
        INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
          const V even = Combine(d, 2, pair);
          const V odd = Combine(d, 1, pair);
          put(hn::MulAdd(Splat(kTable.powers[pair][1]), odd, even));
          put(hn::NegMulAdd(Splat(kTable.powers[pair][1]), odd, even));
        }
        put(Combine(d, 1, kPairs));
      });
    }
  }

  static void Forward(const Lines& lines, int64_t begin, int64_t end) {
    if (begin <= 0 && end >= kPoints) {
      ForwardLines<false>(lines, begin, end);
    } else {
      ForwardLines<true>(lines, begin, end);
    }
  }

  template <bool kEpilogue>
  static HWY_INLINE void BackLines(Lines lines, int64_t outputs, int64_t kept,
                                   TileEpilogue epilogue, int64_t residual_step) {
    const V low = Splat(epilogue.low);
    const V high = Splat(epilogue.high);
    for (int64_t repeat = 0; repeat < lines.repeats;
         ++repeat, lines.in += lines.in_step, lines.out += lines.out_step) {
      ForEachPart(lines.count, [&](int64_t at, auto access) INFER_LAMBDA {
        const float* in = lines.in + at;
        const auto take = [&]() INFER_LAMBDA {
          asm("" : "+r"(in));
          return access.Load(std::exchange(in, in + lines.in_stride));
        };
        const V at_zero = take();
        V parts[2][kPairs];  // For even and for odd powers.
        INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
          const V plus = take();
          const V minus = take();
          parts[0][pair] = hn::Add(plus, minus);
          parts[1][pair] = hn::Sub(plus, minus);
        }
        const V at_infinity = take();
        const V bias =
            kEpilogue && epilogue.bias != nullptr ? access.Load(epilogue.bias + at) : hn::Zero(kD);
        float* out = lines.out + at;
        INFER_UNROLL for (int i = 0; i < kPoints - 1; ++i, out += lines.out_stride) {
          if (i > 0 && i >= kept) break;
          V sum = i == 0 ? at_zero : i == outputs - 1 ? at_infinity : hn::Zero(kD);
          INFER_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
            sum = hn::MulAdd(Splat(kTable.powers[pair][i]), parts[i % 2][pair], sum);
          }
          if constexpr (kEpilogue) {
            sum = hn::Add(sum, bias);
            if (epilogue.residual != nullptr) {
              sum = hn::Add(sum, access.Load(epilogue.residual + repeat * residual_step +
                                             i * epilogue.residual_stride + at));
            }
            sum = Clamp(sum, low, high);
          }
          asm("" : "+r"(out));
          access.Store(sum, out);
        }
      });
    }
  }

  static void Back(const Lines& lines, int64_t outputs, int64_t kept) {
    BackLines<false>(lines, outputs, kept, {}, 0);
  }
  static void BackWithEpilogue(const Lines& lines, int64_t outputs, int64_t kept,
                               const TileEpilogue& epilogue, int64_t residual_step) {
    BackLines<true>(lines, outputs, kept, epilogue, residual_step);
  }
};

template <int kPoints>
constexpr WinogradRoutines kFor = {Transform<kPoints>::Forward, Transform<kPoints>::Back,
                                   Transform<kPoints>::BackWithEpilogue};
constexpr std::array kRoutines = {kFor<4>, kFor<6>, kFor<8>, kFor<kMostPoints>};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const WinogradRoutines& WinogradRoutinesFor(Isa isa, int points) {
  return (*INFER_FOR_ISA(isa, kRoutines))[points / 2 - 2];
}

}  // namespace infer::simd
#endif
