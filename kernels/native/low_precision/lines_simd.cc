#include "kernels/native/low_precision/lines_simd.h"

#include "kernels/native/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/native/low_precision/lines_simd.cc"
#include "hwy/foreach_target.h"
// The rest is compiled once for each instruction set.
#include "kernels/native/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {
namespace {

// Calls body(tag, index) with the widest vectors that fit. The last may overlap the one before.
template <typename T, size_t kMost = 64, typename Body>
HWY_INLINE void Cover(int64_t count, Body body) {
  const hn::CappedTag<T, kMost> d;
  constexpr int64_t kEach = hn::MaxLanes(d);
  if constexpr (kEach > 1) {
    if (count < kEach) return Cover<T, (kEach > 16 ? 16 : 1)>(count, body);
  }
  for (int64_t i = 0; i < count; i += kEach) body(d, std::min(i, count - kEach));
}

template <typename T>
void Interleave(const std::byte* const* from, int64_t count, float* dwords) {
  constexpr int kLines = sizeof(float) / sizeof(T);
  const T* lines[kLines];
  for (int i = 0; i < kLines; ++i) lines[i] = reinterpret_cast<const T*>(from[i]);
  Cover<T>(count, [=](auto d, int64_t at) INFER_LAMBDA {
    const auto line = [&](int i) INFER_LAMBDA { return hn::LoadU(d, lines[i] + at); };
    if constexpr (kLines == 4) {
      hn::StoreInterleaved4(line(0), line(1), line(2), line(3), d,
                            reinterpret_cast<T*>(dwords + at));
    } else {
      hn::StoreInterleaved2(line(0), line(1), d, reinterpret_cast<T*>(dwords + at));
    }
  });
}

template <typename T>
void Largest(const std::byte* first, int64_t lines, int64_t stride, int64_t count, std::byte* out) {
  Cover<T>(count, [=](auto d, int64_t at) INFER_LAMBDA {
    const T* in = reinterpret_cast<const T*>(first) + at;
    auto largest = hn::LoadU(d, in);
    for (int64_t i = 1; i < lines; ++i) largest = hn::Max(largest, hn::LoadU(d, in + i * stride));
    hn::StoreU(largest, d, reinterpret_cast<T*>(out) + at);
  });
}

constexpr LineRoutines kRoutines = {Interleave<uint8_t>, Interleave<uint16_t>, Largest<uint8_t>,
                                    Largest<int8_t>};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const LineRoutines& LineRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
