#ifndef INFER_KERNELS_NATIVE_ELEMENTWISE_ROTARY_SIMD_H_
#define INFER_KERNELS_NATIVE_ELEMENTWISE_ROTARY_SIMD_H_

#include <cstdint>

#include "platform/cpu.h"

namespace infer::simd {

// Dense lines of `size` values, of which the first 2 * `pairs` turn. `out` may be `in`.
struct RotaryLines {
  int64_t size;
  int64_t pairs;
  int64_t table_step;         // From one line's angles to the next one's.
  int64_t second_angles = 0;  // Where those of the second half start.
  int64_t count = 0;
  const float* in = nullptr;
  const float* cos = nullptr;
  const float* sin = nullptr;
  float* out = nullptr;
};

using RotaryRoutine = void (*)(RotaryLines lines);
RotaryRoutine RotaryRoutineFor(Isa isa, bool interleaved);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_ELEMENTWISE_ROTARY_SIMD_H_
