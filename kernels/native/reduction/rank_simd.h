#ifndef INFER_KERNELS_NATIVE_REDUCTION_RANK_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_RANK_SIMD_H_

#include <cstdint>
#include <span>

#include "infer/element_type.h"
#include "platform/cpu.h"

namespace infer::simd {

// A value's key above its position. Of two, the smaller has the better value, or the earlier one.
using Ranked = int64_t;
constexpr int64_t PositionOf(Ranked ranked) { return ranked & 0xffffffff; }

// Boxes with an array for each field, each with room for a whole vector after the last box.
struct BoxColumns {
  static constexpr int kFields = 5;  // The low ends of both axes, their high ends and the area.
  float* fields;
  int64_t stride;
  int64_t count;
};

struct RankRoutines {
  // Sorts the best k of a line of fewer than 2^31 values to the front of `pool`, which has room for
  // PoolFor(k). NaN is the largest. Null for a type that it does not take.
  using Top = void (*)(const void* line, int64_t length, int64_t step, bool largest, int64_t k,
                       Ranked* pool);
  Top (*top)(ElementType type);
  static constexpr int64_t PoolFor(int64_t k) { return 2 * k + 160; }

  // Lists the scores that are numbers above `least`, which may be NaN for no limit. Gives how many.
  int64_t (*above)(std::span<const float> scores, float least, Ranked* ranked);
  // Whether the intersection of `box` with one of `others`, over their union, is above `most`.
  bool (*overlaps)(const float* box, const BoxColumns& others, float most);
};
const RankRoutines& RankRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_RANK_SIMD_H_
