#ifndef INFER_KERNELS_NATIVE_SIMD_TARGETS_H_
#define INFER_KERNELS_NATIVE_SIMD_TARGETS_H_

// Include this before any of Highway's headers. It has them build exactly the instruction sets in
// Isa, whatever the compiler's flags are.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLE_PCLMUL_AES  // Isa does not ask the CPU for them.
#define HWY_DISABLED_TARGETS                                           \
  (~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 * INFER_WITH_SSE4 | HWY_AVX2 | \
     HWY_AVX3 * INFER_WITH_AVX512 | HWY_NEON))

#include "platform/cpu.h"

namespace infer::simd {

template <typename T, typename... Others>
T* PickTarget(Isa isa, T* scalar, Others... others) {
  T* const built[] = {scalar, others...};
  T* chosen = built[static_cast<int>(isa)];
  return chosen != nullptr ? chosen : scalar;
}

}  // namespace infer::simd

// The address of the function or constant `name` as it was built for `isa`. Highway's own dispatch
// is for the whole process, and a test or a session must be able to pick for itself.
#define INFER_FOR_ISA(isa, name)                                                           \
  PickTarget(isa, HWY_CHOOSE_FALLBACK(name), HWY_CHOOSE_SSE4(name), HWY_CHOOSE_AVX2(name), \
             HWY_CHOOSE_AVX3(name), HWY_CHOOSE_NEON(name))

#endif  // INFER_KERNELS_NATIVE_SIMD_TARGETS_H_
