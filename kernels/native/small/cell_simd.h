#ifndef INFER_KERNELS_NATIVE_SMALL_CELL_SIMD_H_
#define INFER_KERNELS_NATIVE_SMALL_CELL_SIMD_H_

#include <cstdint>
#include <limits>

#include "ops/product/recurrent.h"
#include "platform/cpu.h"

namespace infer::simd {

inline constexpr int64_t kMostCellUnits = 96;

// A cell with the usual functions. A GRU is one whose reset comes after its product.
struct CellLayer {
  float cell_clip = std::numeric_limits<float>::infinity();
  int64_t units = 0;
  const float* panels = nullptr;  // The recurrent weights, with a group for each gate.
  const float* bias = nullptr;    // Theirs, or null.
  int64_t gates_stride = 0;       // From step to step.
  int64_t out_stride = 0;
  bool may_overrun = false;  // Up to 15 values after a step's result may be written too.
};

// Some steps of one sequence.
struct CellWalk {
  int64_t steps = 0;
  // What the first step's input adds to the gates. Up to 15 values after any step's are read.
  const float* gates = nullptr;
  float* out = nullptr;
  // The state, and an LSTM's cell state. Null stands for zeros, and each may be where its last is.
  const float* first[2] = {};
  float* last[2] = {};
};

using CellRoutine = void (*)(const CellLayer& layer, const CellWalk& walk);
CellRoutine CellRoutineFor(Isa isa, op::CellKind kind);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_SMALL_CELL_SIMD_H_
