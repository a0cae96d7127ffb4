#ifndef INFER_KERNELS_NATIVE_SIMD_NARROW_TILES_H_
#define INFER_KERNELS_NATIVE_SIMD_NARROW_TILES_H_

#include "kernels/native/simd/gemm.h"

// Tiles whose values are 32-bit words of several narrow numbers, neighbours along the depth. They
// only pass through `float` pointers. Integer sums take no residual and no clamp, and their bias is
// an i32. Both kinds take an Ending.
namespace infer::simd {

// Four u8 by four i8. Null without VNNI.
const TileRoutines* ByteTilesFor(Isa isa);

// Two i16 by two i16. Unlike the instruction that multiplies bytes without VNNI, it cannot
// saturate.
const TileRoutines& ShortTilesFor(Isa isa);

// Two bf16 by two bf16, into f32. Null without the instruction.
const TileRoutines* Bf16TilesFor(Isa isa);

// For Isa::kScalar all three exist, in plain arithmetic, so that any CPU can test their callers.

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SIMD_NARROW_TILES_H_
