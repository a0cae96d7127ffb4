#ifndef INFER_KERNELS_NATIVE_SIMD_STREAMS_H_
#define INFER_KERNELS_NATIVE_SIMD_STREAMS_H_

// How a loop that waits for memory keeps enough of it under way.

#include <cstdint>

namespace infer::simd {

// It reads so many distant runs, a few lines of each in turn, since a core's prefetcher stays only
// a few lines ahead in each. A Zen 3 reads one at 21 GB/s and four at 35. A Zen 5 reads one at 18,
// four at 23 and eight at 17.
inline constexpr int kStreamsAtOnce = 4;

// The streams for compact weights, whose panels are a few kilobytes long. The CPUs with AVX-512
// are slow to take up so short a run, and do better with one that is fetched ahead.
constexpr int CompactStreamsFor(int64_t lanes) { return lanes == 16 ? 1 : kStreamsAtOnce; }

// Asks for as many bytes further on in one of kStreams runs. They need not exist. This doubles a
// Zen 5's rate, and is of no use to a Zen 3.
template <int kStreams, int64_t kBytes>
[[gnu::always_inline]] inline void FetchAhead(const void* now) {
  constexpr int64_t kUnderWay = 8192;
  _Pragma("GCC unroll 16") for (int64_t at = 0; at < kBytes; at += 64)
      __builtin_prefetch(static_cast<const char*>(now) + kUnderWay / kStreams + at);
}

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SIMD_STREAMS_H_
