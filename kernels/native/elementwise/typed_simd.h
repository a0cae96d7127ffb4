#ifndef INFER_KERNELS_NATIVE_ELEMENTWISE_TYPED_SIMD_H_
#define INFER_KERNELS_NATIVE_ELEMENTWISE_TYPED_SIMD_H_

#include <cstdint>

#include "infer/element_type.h"
#include "ops/elementwise/elementwise.h"
#include "platform/cpu.h"

// Element-wise ops on dense values of any type, beside the f32 arithmetic of map_simd.h.
namespace infer::simd {

struct DenseValues {
  const void* operands[3];
  void* out;  // May be an operand whose elements have its size.
  int64_t count;
  const op::Activation* function;
};

// Returns false if it divides an integer by zero.
using TypedLoop = bool (*)(const DenseValues& values);

// Each gives null where it has no loop. Arithmetic has them for bool, u8, i32, i64, f32 and f64,
// and the 16-bit reals convert only to and from f32.
struct TypedLoops {
  TypedLoop (*unary)(op::UnaryKind kind, ElementType type);
  TypedLoop (*binary)(op::BinaryKind kind, ElementType type);
  TypedLoop (*select)(ElementType type);
  TypedLoop (*cast)(ElementType from, ElementType to);
  TypedLoop multiply_add;  // a * b + c in f32, rounded twice.
};
const TypedLoops& TypedLoopsFor(Isa isa);

}  // namespace infer::simd

#endif  // INFER_KERNELS_NATIVE_ELEMENTWISE_TYPED_SIMD_H_
