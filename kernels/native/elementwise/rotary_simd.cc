#include "kernels/native/elementwise/rotary_simd.h"

#include <algorithm>

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/elementwise/rotary_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE void Turn(V cos, V sin, V& first, V& second) {
  const V turned = hn::NegMulAdd(second, sin, hn::Mul(first, cos));
  second = hn::MulAdd(first, sin, hn::Mul(second, cos));
  first = turned;
}

HWY_INLINE void TurnHalves(const RotaryLines& line) {
  ForEachVector(line.pairs, [&](int64_t i, auto access) INFER_LAMBDA {
    const V first = access.Load(line.in + i);
    const V second = access.Load(line.in + line.pairs + i);
    const int64_t j = line.second_angles + i;
    access.Store(
        hn::NegMulAdd(second, access.Load(line.sin + i), hn::Mul(first, access.Load(line.cos + i))),
        line.out + i);
    access.Store(
        hn::MulAdd(first, access.Load(line.sin + j), hn::Mul(second, access.Load(line.cos + j))),
        line.out + line.pairs + i);
  });
}

HWY_INLINE void TurnNeighbours(const RotaryLines& line) {
  ForEachVector(line.pairs, [&](int64_t i, auto access) INFER_LAMBDA {
    const int64_t count = 2 * access.lanes();
    float values[2 * kLanes] = {};
    std::copy_n(line.in + 2 * i, count, values);
    V first;
    V second;
    hn::LoadInterleaved2(kD, values, first, second);
    Turn(access.Load(line.cos + i), access.Load(line.sin + i), first, second);
    hn::StoreInterleaved2(first, second, kD, values);
    std::copy_n(values, count, line.out + 2 * i);
  });
}

template <bool kInterleaved>
HWY_INLINE void TurnLines(RotaryLines line) {
  for (const int64_t turned = 2 * line.pairs; line.count > 0; --line.count) {
    kInterleaved ? TurnNeighbours(line) : TurnHalves(line);
    if (turned < line.size && line.in != line.out)
      std::copy(line.in + turned, line.in + line.size, line.out + turned);
    line.in += line.size;
    line.out += line.size;
    line.cos += line.table_step;
    line.sin += line.table_step;
  }
}

void RotateHalves(RotaryLines lines) { TurnLines<false>(lines); }
void RotateNeighbours(RotaryLines lines) { TurnLines<true>(lines); }

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

RotaryRoutine RotaryRoutineFor(Isa isa, bool interleaved) {
  return interleaved ? INFER_FOR_ISA(isa, RotateNeighbours) : INFER_FOR_ISA(isa, RotateHalves);
}

}  // namespace infer::simd
#endif
