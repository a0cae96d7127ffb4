#ifndef INFER_SRC_IMPORT_KERAS_OPS_TYPE_PROMOTION_H_
#define INFER_SRC_IMPORT_KERAS_OPS_TYPE_PROMOTION_H_

#include <span>

#include "infer/element_type.h"

// The types that Keras 3 gives to results, on its TensorFlow back end.

namespace infer::keras {

// A weak type is that of a Python number, which yields to any tensor of its own kind.
struct OperandType {
  ElementType type;
  bool weak = false;
};

// The rules changed in Keras 3.16, which gives 64 bits if and only if an operand has them.
struct TypeRules {
  // keras.backend.result_type, of at least one type.
  ElementType Promoted(std::span<const OperandType> types) const;
  // What a function of reals computes in.
  ElementType Real(ElementType type) const;

  bool explicit_64_bits = false;
};

// What a sum or a product is kept in: narrow integers widen to 32 bits.
ElementType TotalTypeFor(ElementType type);
// That of TensorFlow's true division.
ElementType QuotientTypeFor(ElementType type);

// The finite ends of a type's range. Those of 64-bit integers are rounded inwards.
double LowestOf(ElementType type);
double HighestOf(ElementType type);
// Of a real type.
int SignificantBits(ElementType type);

}  // namespace infer::keras

#endif  // INFER_SRC_IMPORT_KERAS_OPS_TYPE_PROMOTION_H_
