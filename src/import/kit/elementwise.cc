#include "import/kit/elementwise.h"

#include <limits>
#include <map>

#include "absl/strings/ascii.h"
#include "base/elements.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer {
namespace {

using U = op::UnaryKind;
using B = op::BinaryKind;

template <U kKind>
Expr UnaryOf(Expr x) {
  return Unary(kKind, x);
}

template <B kKind>
Expr BinaryOf(Expr a, Expr b) {
  return Binary(kKind, a, b);
}

// The two remainders differ just where truncating rounded up.
Expr FloorDivide(Expr a, Expr b) {
  if (IsFloat(a.type())) return Unary(U::kFloor, a / b);
  return a / b - Cast(Not(Equal(Mod(a, b), Binary(B::kFmod, a, b))), a.type());
}

Expr TrueDivide(Expr a, Expr b) {
  return IsFloat(a.type()) ? a / b : Cast(a, ElementType::kF32) / Cast(b, ElementType::kF32);
}

Expr Magnitude(Expr x) { return Unary(U::kAbs, x); }
constexpr double kInfinite = std::numeric_limits<double>::infinity();

constexpr Elementwise kFunctions[] = {
    {"abs absolute", Magnitude},
    {"acos arccos", UnaryOf<U::kAcos>},
    {"acosh arccosh", UnaryOf<U::kAcosh>},
    {"asin arcsin", UnaryOf<U::kAsin>},
    {"asinh arcsinh", UnaryOf<U::kAsinh>},
    {"atan arctan", UnaryOf<U::kAtan>},
    {"atanh arctanh", UnaryOf<U::kAtanh>},
    {"ceil", UnaryOf<U::kCeil>},
    {"cos", UnaryOf<U::kCos>},
    {"cosh", UnaryOf<U::kCosh>},
    {"erf", UnaryOf<U::kErf>},
    {"erfc", UnaryOf<U::kErfc>},
    {"erfinv", UnaryOf<U::kErfinv>},
    {"exp exponential", UnaryOf<U::kExp>},
    {"expm1", UnaryOf<U::kExpm1>},
    {"floor", UnaryOf<U::kFloor>},
    {"isfinite", [](Expr x) { return Less(Magnitude(x), kInfinite); }},
    {"isinf", [](Expr x) { return Equal(Magnitude(x), kInfinite); }},
    {"isnan", [](Expr x) { return Not(Equal(x, x)); }},
    {"log", UnaryOf<U::kLog>},
    {"log1p", UnaryOf<U::kLog1p>},
    {"logicalnot invert", UnaryOf<U::kNot>},
    {"logsigmoid", [](Expr x) { return Unary(U::kNeg, Unary(U::kSoftplus, Unary(U::kNeg, x))); }},
    {"mish", [](Expr x) { return x * Unary(U::kTanh, Unary(U::kSoftplus, x)); }},
    {"neg negative", UnaryOf<U::kNeg>},
    {"reciprocal", UnaryOf<U::kReciprocal>},
    {"relu", Relu},
    {"relu6", [](Expr x) { return Unary(U::kClamp, x, 0, 6); }},
    {"round rint", UnaryOf<U::kRound>},
    {"rsqrt", Rsqrt},
    {"selu", [](Expr x) { return Unary(U::kElu, x, 1.6732632423543772F) * 1.0507009873554805; }},
    {"sigmoid", UnaryOf<U::kSigmoid>},
    {"sign", UnaryOf<U::kSign>},
    {"silu swish", [](Expr x) { return Unary(U::kSilu, x, 1); }},
    {"sin", UnaryOf<U::kSin>},
    {"sinh", UnaryOf<U::kSinh>},
    {"softplus", UnaryOf<U::kSoftplus>},
    {"softsign", [](Expr x) { return x / (Magnitude(x) + 1); }},
    {"sqrt", UnaryOf<U::kSqrt>},
    {"square", [](Expr x) { return x * x; }},
    {"tan", UnaryOf<U::kTan>},
    {"tanh", UnaryOf<U::kTanh>},

    {"add addv2", nullptr, BinaryOf<B::kAdd>},
    {"atan2 arctan2", nullptr, BinaryOf<B::kAtan2>},
    {"div realdiv", nullptr, BinaryOf<B::kDiv>},
    {"divide truediv truedivide", nullptr, TrueDivide},
    {"divnonan dividenonan", nullptr,
     [](Expr a, Expr b) { return Where(Not(Equal(b, 0)), a / b, 0); }},
    {"equal", nullptr, BinaryOf<B::kEqual>},
    {"floordiv floordivide", nullptr, FloorDivide},
    {"floormod", nullptr, BinaryOf<B::kMod>},
    {"greater", nullptr, [](Expr a, Expr b) { return Less(b, a); }},
    {"greaterequal", nullptr, [](Expr a, Expr b) { return LessOrEqual(b, a); }},
    {"less", nullptr, BinaryOf<B::kLess>},
    {"lessequal", nullptr, BinaryOf<B::kLessOrEqual>},
    {"logicaland bitwiseand", nullptr, BinaryOf<B::kAnd>},
    {"logicalor bitwiseor", nullptr, BinaryOf<B::kOr>},
    {"logicalxor bitwisexor", nullptr, BinaryOf<B::kXor>},
    {"maximum", nullptr, BinaryOf<B::kMax>},
    {"minimum", nullptr, BinaryOf<B::kMin>},
    {"mul multiply", nullptr, BinaryOf<B::kMul>},
    {"mulnonan", nullptr, [](Expr a, Expr b) { return Where(Not(Equal(b, 0)), a * b, 0); }},
    {"notequal", nullptr, [](Expr a, Expr b) { return Not(Equal(a, b)); }},
    {"pow power", nullptr, BinaryOf<B::kPow>},
    {"prelu", nullptr, BinaryOf<B::kPRelu>},
    {"squareddifference", nullptr,
     [](Expr a, Expr b) {
       const Expr difference = a - b;
       return difference * difference;
     }},
    {"sub subtract", nullptr, BinaryOf<B::kSub>},
};

}  // namespace

std::string FoldedName(std::string_view name) {
  std::string folded;
  for (const char c : name) {
    if (c != '_') folded += absl::ascii_tolower(c);
  }
  return folded;
}

const Elementwise* FindElementwise(std::string_view name) {
  static const auto functions = [] {
    std::map<std::string_view, const Elementwise*> all;
    for (const Elementwise& function : kFunctions) {
      for (const std::string_view alias : WordsOf(function.names)) all[alias] = &function;
    }
    return all;
  }();
  const auto found = functions.find(FoldedName(name));
  return found == functions.end() ? nullptr : found->second;
}

}  // namespace infer
