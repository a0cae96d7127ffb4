#include "kernels/native/reduction/rank_simd.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/interruption.h"
#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/reduction/rank_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/keys-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

constexpr int32_t kLastKey = std::numeric_limits<int32_t>::max();

HWY_INLINE Ranked RankOf(int32_t key, int64_t position) {
  return int64_t{key} * (int64_t{1} << 32) + position;
}

// Whenever the pool fills, it is cut to its best k, and the worst of those then keeps most of the
// later values out.
template <typename T>
void Top(const void* line, int64_t length, int64_t step, bool largest, int64_t k, Ranked* pool) {
  constexpr int64_t kBlock = 64;
  const int32_t flip = largest ? -1 : 0;
  int64_t size = 0;
  int64_t bar = int64_t{kLastKey} + 1;
  const auto cut = [&] {
    std::nth_element(pool, pool + (k - 1), pool + size);
    size = k;
    bar = pool[k - 1] >> 32;
  };
  for (int64_t first = 0; first < length; first += kBlock) {
    const int64_t count = std::min(kBlock, length - first);
    const T* in = static_cast<const T*>(line) + first * step;
    T packed[kBlock];
    for (int64_t i = 0; step != 1 && i < count; ++i) packed[i] = in[i * step];
    if (step != 1) in = packed;
    int32_t keys[kBlock];
    int32_t least = kLastKey;
    for (int64_t i = 0; i < count; ++i)
      least = std::min(least, keys[i] = Key(in[i], flip, kLastKey ^ flip));
    Interruption::Report(count);
    if (least >= bar) continue;
    for (int64_t i = 0; i < count; ++i) {
      pool[size] = RankOf(keys[i], first + i);
      size += keys[i] < bar ? 1 : 0;
    }
    if (size > 2 * k + 16) cut();
  }
  if (size > k) cut();
  std::sort(pool, pool + k);
}

RankRoutines::Top FindTop(ElementType type) {
  return type == ElementType::kF32   ? Top<float>
         : type == ElementType::kI32 ? Top<int32_t>
                                     : nullptr;
}

int64_t Above(std::span<const float> scores, float least, Ranked* ranked) {
  const bool all = std::isnan(least);
  int64_t count = 0;
  ForEachVector(std::ssize(scores), [&](int64_t at, auto access) INFER_LAMBDA {
    if (!all && hn::AllFalse(kD, hn::Gt(access.Load(&scores[at]), Splat(least)))) return;
    for (int64_t i = at; i < at + access.lanes(); ++i) {
      ranked[count] = RankOf(Key(scores[i], -1, 0), i);
      count += (all ? !std::isnan(scores[i]) : scores[i] > least) ? 1 : 0;
    }
  });
  return count;
}

bool Overlaps(const float* box, const BoxColumns& others, float most) {
  for (int64_t at = 0; at < others.count; at += kLanes) {
    const auto field = [&](int index) INFER_LAMBDA {
      return hn::LoadU(kD, others.fields + index * others.stride + at);
    };
    const auto shared = [&](int axis) INFER_LAMBDA {
      return hn::Sub(hn::Min(Splat(box[2 + axis]), field(2 + axis)),
                     hn::Max(Splat(box[axis]), field(axis)));
    };
    const V height = shared(0);
    const V width = shared(1);
    const V area = hn::Mul(height, width);
    const auto touches = hn::And(hn::And(hn::Gt(height, hn::Zero(kD)), hn::Gt(width, hn::Zero(kD))),
                                 hn::FirstN(kD, std::min(others.count - at, kLanes)));
    const V ratio = Divide(area, hn::Sub(hn::Add(Splat(box[4]), field(4)), area));
    if (!hn::AllFalse(kD, hn::And(touches, hn::Gt(ratio, Splat(most))))) return true;
  }
  return false;
}

constexpr RankRoutines kRoutines = {FindTop, Above, Overlaps};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const RankRoutines& RankRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
