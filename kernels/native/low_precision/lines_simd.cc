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

void AddBytes(const uint8_t* first, int64_t lines, int64_t stride, int64_t count, int flip,
              uint16_t* sums) {
  Cover<uint16_t>(count, [=](auto d, int64_t at) INFER_LAMBDA {
    const hn::Rebind<uint8_t, decltype(d)> bytes;
    const auto mask = hn::Set(d, flip);
    auto sum = hn::Zero(d);
    for (int64_t i = 0; i < lines; ++i)
      sum =
          hn::Add(sum, hn::Xor(hn::PromoteTo(d, hn::LoadU(bytes, first + i * stride + at)), mask));
    hn::StoreU(sum, d, sums + at);
  });
}

#if HWY_TARGET != HWY_SCALAR
// A shuffle picks among 16 entries by the low bits. Each higher bit then picks between two halves.
template <int kBit, typename D, typename Bytes, typename Masks>
HWY_INLINE Bytes PickEntry(D d, const uint8_t* table, Bytes low, const Masks& masks) {
  if constexpr (kBit < 4) {
    return hn::TableLookupBytes(hn::LoadDup128(d, table), low);
  } else {
    return hn::IfThenElse(masks[kBit - 4], PickEntry<kBit - 1>(d, table + (1 << kBit), low, masks),
                          PickEntry<kBit - 1>(d, table, low, masks));
  }
}
#endif

void LookUp(const uint8_t* table, const uint8_t* line, int64_t count, uint8_t* out) {
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t kEach = hn::MaxLanes(d);
  for (; i + kEach <= count; i += kEach) {
    const auto x = hn::LoadU(d, line + i);
    const auto bit = [&](int value) INFER_LAMBDA { return hn::TestBit(x, hn::Set(d, value)); };
    const decltype(bit(0)) masks[] = {bit(16), bit(32), bit(64), bit(128)};
    hn::StoreU(PickEntry<7>(d, table, hn::And(x, hn::Set(d, 15)), masks), d, out + i);
  }
#endif
  for (; i < count; ++i) out[i] = table[line[i]];
}

constexpr LineRoutines kRoutines = {
    Interleave<uint8_t>, Interleave<uint16_t>, Largest<uint8_t>, Largest<int8_t>, AddBytes, LookUp};

}  // namespace
}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::simd {

const LineRoutines& LineRoutinesFor(Isa isa) { return *INFER_FOR_ISA(isa, kRoutines); }

}  // namespace infer::simd
#endif
