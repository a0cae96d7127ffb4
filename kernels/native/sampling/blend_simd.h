#ifndef INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_
#define INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_

#include <cstdint>
#include <span>

#include "kernels/resize_taps.h"
#include "platform/cpu.h"

namespace infer::simd {

// `in` holds dense rows of `count` values, and `out` becomes the weighted sum of those that the
// taps name, added to what it held if `accumulates`. A tap whose weight is 0 is skipped.
using BlendRoutine = void (*)(const float* in, std::span<const ResizeTaps::Tap> taps, int64_t count,
                              bool accumulates, float* out);

BlendRoutine BlendRoutineFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SAMPLING_BLEND_SIMD_H_
