#ifndef INFER_KERNELS_NATIVE_SIMD_STREAMS_H_
#define INFER_KERNELS_NATIVE_SIMD_STREAMS_H_

namespace infer::simd {

// A loop that waits for memory reads so many distant runs of it, a few lines of each in turn. A
// core's prefetcher keeps only a few lines of one run under way: a Zen 3 reads one at 21 GB/s, and
// four at 35. Prefetching by instruction gains nothing there.
inline constexpr int kStreamsAtOnce = 4;

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SIMD_STREAMS_H_
