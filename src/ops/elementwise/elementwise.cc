#include "ops/elementwise/elementwise.h"

#include <iterator>

#include "base/elements.h"
#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

bool Accepts(BinaryKind kind, ElementType type) {
  using enum BinaryKind;
  switch (kind) {
    case kAnd:
    case kOr:
    case kXor:
      return !IsFloat(type);
    case kAtan2:
      return IsFloat(type);
    case kShiftLeft:
    case kShiftRight:
      return IsInteger(type);
    case kMin:
    case kMax:
    case kEqual:
    case kLess:
    case kLessOrEqual:
      return true;
    default:
      return type != ElementType::kBool;
  }
}

}  // namespace

std::string_view NameOf(UnaryKind kind) {
  static constexpr std::string_view kNames[] = {
      "Identity", "Clamp",   "LeakyRelu",  "Elu",      "HardSigmoid", "HardSwish", "Sigmoid",
      "Silu",     "Tanh",    "Gelu",       "GeluTanh", "Softplus",    "Erf",       "Erfc",
      "Erfinv",   "Erfcinv", "Exp",        "Expm1",    "Log",         "Log1p",     "Lgamma",
      "Digamma",  "Sqrt",    "Reciprocal", "Abs",      "Neg",         "Sign",      "Floor",
      "Ceil",     "Round",   "Sin",        "Cos",      "Tan",         "Asin",      "Acos",
      "Atan",     "Sinh",    "Cosh",       "Asinh",    "Acosh",       "Atanh",     "Not"};
  static_assert(std::size(kNames) == static_cast<size_t>(UnaryKind::kNot) + 1);
  return kNames[static_cast<size_t>(kind)];
}

std::string_view NameOf(BinaryKind kind) {
  static constexpr std::string_view kNames[] = {
      "Add",       "Sub",        "Mul",   "Div",   "Min",        "Max", "PRelu",
      "Pow",       "Mod",        "Fmod",  "Atan2", "And",        "Or",  "Xor",
      "ShiftLeft", "ShiftRight", "Equal", "Less",  "LessOrEqual"};
  static_assert(std::size(kNames) == static_cast<size_t>(BinaryKind::kLessOrEqual) + 1);
  return kNames[static_cast<size_t>(kind)];
}

Inferred Unary::Infer(Facts in) const {
  const ElementType type = in[0].type;
  const bool accepted = function.kind == UnaryKind::kNot
                            ? !IsFloat(type)
                            : type != ElementType::kBool || function.is_identity();
  if (!accepted) return Invalid(NameOf(function.kind), " does not take ", type);
  return One(in[0].Like());
}

Inferred Binary::Infer(Facts in) const {
  for (int i = 0; i < 2; ++i) {
    if (!Accepts(kind, in[i].type)) return Invalid(NameOf(kind), " does not take ", in[i].type);
  }
  if (kind != BinaryKind::kPow && in[0].type != in[1].type) {
    return Invalid(NameOf(kind), " needs operands of one type, not ", in[0].type, " and ",
                   in[1].type);
  }
  INFER_ASSIGN_OR_RETURN(const Fact result, Broadcast(in[0], in[1]));
  return One(result.Like(kind >= BinaryKind::kEqual ? ElementType::kBool : result.type));
}

OpenShapes Binary::InferOpen(Facts in) const { return {BroadcastDims(in[0].dims(), in[1].dims())}; }

Inferred Select::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kBool, "the condition"));
  INFER_RETURN_IF_ERROR(CheckType(in[2], in[1].type, "the second choice"));
  INFER_ASSIGN_OR_RETURN(const Fact choices, Broadcast(in[1], in[2]));
  INFER_ASSIGN_OR_RETURN(const Fact result, Broadcast(choices, in[0]));
  return One(result);
}

OpenShapes Select::InferOpen(Facts in) const {
  return {BroadcastDims(BroadcastDims(in[1].dims(), in[2].dims()), in[0].dims())};
}

Inferred Cast::Infer(Facts in) const {
  if (to > ElementType::kString) return Invalid("there is no element type ", static_cast<int>(to));
  if (to == in[0].type && in[0].value) return One(Fact::Of(in[0].value));
  return One(in[0].Like(to));
}

}  // namespace infer::op
