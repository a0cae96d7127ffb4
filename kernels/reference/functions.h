#ifndef INFER_KERNELS_REFERENCE_FUNCTIONS_H_
#define INFER_KERNELS_REFERENCE_FUNCTIONS_H_

#include <cstdint>

#include "ops/elementwise/elementwise.h"

// The element-wise functions, on blocks of wide values.

namespace infer::reference {

void Apply(const op::Activation& function, double* values, int64_t count);

// On integers of `type`. What has no exact integer form goes through double and is truncated.
template <typename W>
void ApplyToIntegers(const op::Activation& function, ElementType type, W* values, int64_t count);

// a[i] = a[i] `kind` b[i]. Integers wrap, and comparisons give 0 or 1. Returns false if an integer
// is divided by zero. `kind` is not kPow on integers, which needs both operands' types.
template <typename W>
bool Combine(op::BinaryKind kind, W* a, const W* b, int64_t count);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_FUNCTIONS_H_
