#ifndef INFER_SRC_OPS_ELEMENTWISE_ELEMENTWISE_H_
#define INFER_SRC_OPS_ELEMENTWISE_ELEMENTWISE_H_

#include <cstdint>
#include <limits>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

enum class UnaryKind : uint8_t {
  kIdentity,
  kClamp,        // To [alpha, beta], which may be infinite. NaN stays NaN. ReLU is [0, inf].
  kLeakyRelu,    // x < 0 ? alpha * x : x
  kElu,          // x < 0 ? alpha * (exp(x) - 1) : x
  kHardSigmoid,  // clamp(alpha * x + beta, 0, 1)
  kHardSwish,    // x * clamp(alpha * x + beta, 0, 1)
  kSigmoid,
  kSilu,  // x * sigmoid(alpha * x)
  kTanh,
  kGelu,
  kGeluTanh,
  kSoftplus,
  kErf,
  kErfc,
  kErfinv,
  kErfcinv,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLgamma,  // log |gamma(x)|
  kDigamma,
  kSqrt,
  kReciprocal,
  kAbs,
  kNeg,
  kSign,
  kFloor,
  kCeil,
  kRound,  // Halves go to the even neighbour.
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kNot,  // Logical on bool, bitwise on integers.
};

// A function of one value: an op of its own, or the last thing that a MatMul or Conv does.
struct Activation {
  UnaryKind kind = UnaryKind::kIdentity;
  float alpha = 0;
  float beta = 0;
  INFER_FIELDS(kind, alpha, beta)

  static constexpr Activation Relu() {
    return {UnaryKind::kClamp, 0, std::numeric_limits<float>::infinity()};
  }
  bool is_identity() const { return kind == UnaryKind::kIdentity; }
  bool operator==(const Activation&) const = default;
};

std::string_view NameOf(UnaryKind kind);

// (x). The result has x's type.
struct Unary {
  static constexpr std::string_view kName = "Unary";
  static constexpr Arity kArity = {1};

  Activation function;
  INFER_FIELDS(function)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

enum class BinaryKind : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers truncate. Dividing an integer by zero fails the Run.
  kMin,  // Min and Max keep NaN. On bool they are "and" and "or".
  kMax,
  kPRelu,  // a < 0 ? a * b : a
  kPow,    // The only one whose operands may differ in type.
  kMod,    // The result has the divisor's sign.
  kFmod,   // The result has the dividend's sign.
  kAtan2,  // The angle of the point whose y is a and whose x is b. For reals only.
  kAnd,    // Logical on bool, bitwise on integers.
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,  // These three give bool.
  kLess,
  kLessOrEqual,
};

std::string_view NameOf(BinaryKind kind);

// (a, b), broadcast as in NumPy. The result has a's type.
struct Binary {
  static constexpr std::string_view kName = "Binary";
  static constexpr Arity kArity = {2};

  BinaryKind kind = BinaryKind::kAdd;
  INFER_FIELDS(kind)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (condition, a, b), all broadcast.
struct Select {
  static constexpr std::string_view kName = "Select";
  static constexpr Arity kArity = {3};

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x). Reals truncate towards zero, and integers wrap.
struct Cast {
  static constexpr std::string_view kName = "Cast";
  static constexpr Arity kArity = {1};

  ElementType to = ElementType::kF32;
  INFER_FIELDS(to)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_ELEMENTWISE_ELEMENTWISE_H_
