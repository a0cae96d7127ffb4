#ifndef INFER_KERNELS_NATIVE_REDUCTION_FOLD_SIMD_H_
#define INFER_KERNELS_NATIVE_REDUCTION_FOLD_SIMD_H_

#include <cstdint>

#include "infer/element_type.h"
#include "ops/reduction/reduction.h"
#include "platform/cpu.h"

// Loops along an axis, for several types. Each takes neighbouring lines at once.
namespace infer::simd {

struct AxisLines {
  static constexpr int64_t kMost = 256;

  const void* in;
  void* out;
  int64_t count;  // At most kMost.
  int64_t length;
  int64_t
      step;  // Between the elements of a line. If it is 1, lines lie `length` apart, and else 1.
};

// Each gives null for a type or a kind that it has no loop for.
struct FoldRoutines {
  // One result for each line.
  using Reduce = void (*)(const AxisLines& lines);
  Reduce (*reduce)(op::ReduceKind kind, ElementType type);
  using Position = void (*)(const op::ArgReduce& op, const AxisLines& lines);
  Position (*position)(ElementType type);
  // The results lie as the operands do, and may be in their place.
  using Accumulate = void (*)(const op::CumSum& op, const AxisLines& lines);
  Accumulate (*accumulate)(ElementType type);
};
const FoldRoutines& FoldRoutinesFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_REDUCTION_FOLD_SIMD_H_
