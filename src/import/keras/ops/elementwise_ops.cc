// Inline ops that work on each element, with the types that Keras 3 gives them.

#include <cmath>
#include <numbers>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/op_call.h"
#include "import/keras/ops/type_promotion.h"
#include "import/kit/elementwise.h"
#include "import/kit/loops.h"
#include "import/kit/name_list.h"
#include "ops/elementwise/bit_cast.h"

namespace infer::keras {
namespace {

using U = op::UnaryKind;
using B = op::BinaryKind;

// The importers' function of the op's name, of one operand or of two.
Expr SharedOp(const OpCall& c, Expr a, Expr b = {}) {
  const Elementwise* function = FindElementwise(c.name());
  if (function == nullptr) return c.Refuse(Unsupported("the function ", c.name()));
  return function->unary != nullptr ? function->unary(a) : function->binary(a, b);
}

template <Promotion kPromotion>
Expr SharedPairOp(const OpCall& c) {
  const auto [a, b] = c.Pair(kPromotion);
  return SharedOp(c, a, b);
}

template <Promotion kPromotion, B kKind>
Expr PairOp(const OpCall& c) {
  const auto [a, b] = c.Pair(kPromotion);
  const auto counted = [](Expr x) {
    return x.type() == ElementType::kBool && kKind != B::kEqual ? Cast(x, ElementType::kI32) : x;
  };
  return Binary(kKind, counted(a), counted(b));
}

Expr AbsOf(Expr x) { return Unary(U::kAbs, x); }
Expr IsNan(Expr x) { return Not(Equal(x, x)); }
Expr Either(Expr a, Expr b) { return Binary(B::kOr, a, b); }

// Some of the newer ops turn i64 into f64.
Expr WideReal(Expr x) { return Cast(x, TypeRules{.explicit_64_bits = true}.Real(x.type())); }

// A function of reals that takes several steps and rounds once.
template <Expr (*kFunction)(Expr)>
Expr InSteps(Expr x) {
  return Cast(kFunction(Widen(x)), x.type());
}

Expr TrueDivideOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kWeakReal);
  const ElementType type = QuotientTypeFor(a.type());
  const Expr quotient = Cast(a, type) / Cast(b, type);
  return IsOneOf(c.name(), "DivideNoNan divide_no_nan") ? Where(Not(Equal(b, 0)), quotient, 0)
                                                        : quotient;
}

Expr OldDivideOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  return IsFloat(a.type()) ? a / b : FindElementwise("floordiv")->binary(a, b);
}

Expr EqualityOp(const OpCall& c) {
  const Expr equal = PairOp<Promotion::kStrong, B::kEqual>(c);
  return c.name() == "ne" ? Not(equal) : equal;
}

Expr LogicalOp(const OpCall& c) {
  const auto flags = [&](Parameter parameter) {
    return Cast(c.Needed(parameter), ElementType::kBool);
  };
  return c.name() == "LogicalNot" ? Not(flags({0, "x"}))
                                  : SharedOp(c, flags({0, "x1"}), flags({1, "x2"}));
}

template <B kKind>
Expr ShiftOp(const OpCall& c) {
  const Argument by = c.Find({1, "y"});
  const bool plain = by.json->is_integer();
  const auto [x, count] =
      plain ? std::pair(c.x(), c.Operand(by, c.x().type())) : c.Pair(Promotion::kStrong);
  return Binary(kKind, x, Min(Max(count, 0), 8 * static_cast<double>(SizeOf(x.type())) - 1));
}

template <B kKind>
Expr ExtremeNumberOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kWeak);
  return Select(IsNan(a), b, Select(IsNan(b), a, Binary(kKind, a, b)));
}

Expr RoundOp(const OpCall& c) {
  const Expr x = c.x();
  const int64_t decimals = c.Integer("decimals", 0);
  if (!IsFloat(x.type()) && decimals >= 0) return x;
  if (decimals == 0) return Unary(U::kRound, x);
  const double factor = std::pow(10, decimals);
  return Cast(Unary(U::kRound, c.real_x() * factor) / factor, x.type());
}

Expr ClipOp(const OpCall& c) {
  Expr x = c.x();
  if (x.type() == ElementType::kBool) x = Cast(x, ElementType::kI32);
  const Expr high = c.Operand("x_max clip_value_max", x.type());
  const Expr low = c.Operand("x_min clip_value_min", x.type());
  if (high) x = Min(x, high);
  return low ? Max(x, low) : x;
}

template <bool kBase2>
Expr LogAddExpOp(const OpCall& c) {
  const auto [first, second] = c.Pair(Promotion::kStrongReal);
  const Expr a = Widen(first);
  const Expr b = Widen(second);
  const double unit = kBase2 ? std::numbers::ln2 : 1;
  const Expr excess = Unary(U::kLog1p, Unary(U::kExp, AbsOf(a - b) * -unit)) / unit;
  return Cast(Select(IsNan(a - b), a + b, Max(a, b) + excess), first.type());
}

Expr HypotOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  const Expr larger = Max(AbsOf(WideReal(a)), AbsOf(WideReal(b)));
  const Expr ratio =
      Where(Less(0, larger), Min(AbsOf(WideReal(a)), AbsOf(WideReal(b))) / larger, 0);
  return larger * Unary(U::kSqrt, ratio * ratio + 1);
}

Expr HeavisideOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  const Expr x = WideReal(a);
  return Select(Less(0, AbsOf(x)), Cast(Less(0, x), x.type()), WideReal(b));
}

Expr LdexpOp(const OpCall& c) {
  const auto [x, exponent] = c.Pair(Promotion::kStrongReal);
  const Expr kept = Either(Equal(x, 0), Equal(AbsOf(x), kInfinity));
  return Select(kept, x, x * Binary(B::kPow, ScalarLike(x, 2), exponent));
}

Expr CloseOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  const double relative = c.Number({2, "rtol"}, 1e-5);
  const double absolute = c.Number({3, "atol"}, 1e-8);
  const bool all = c.name() == "AllClose";
  Expr close = Equal(a, b);
  if (IsFloat(a.type())) {
    const Expr near = LessOrEqual(AbsOf(a - b), AbsOf(b) * relative + absolute);
    close = all ? Either(close, And(near, Less(Max(AbsOf(a), AbsOf(b)), kInfinity))) : near;
  }
  if (c.Flag("equal_nan")) close = Either(close, And(IsNan(a), IsNan(b)));
  return all ? Reduce(op::ReduceKind::kMin, Flattened(close), {0}, false) : close;
}

Expr NanToNumOp(const OpCall& c) {
  const Expr x = c.x();
  const double nan = c.Number("nan", 0);
  const double high = c.Number("posinf", HighestOf(x.type()));
  const double low = c.Number("neginf", LowestOf(x.type()));
  if (!IsFloat(x.type())) return x;
  const Expr y = Where(Equal(x, x), x, nan);
  const Expr capped = Where(Not(Equal(y, kInfinity)), y, high);
  return Where(Not(Equal(capped, -kInfinity)), capped, low);
}

Expr SignBit(Expr x) {
  if (!IsFloat(x.type())) return Less(x, 0);
  return Less(Emit(x.builder(), op::BitCast{ElementType::kI32}, {Cast(x, ElementType::kF32)}), 0);
}

// Euclid's algorithm, until every remainder is zero.
Expr DivisorOp(const OpCall& c) {
  const auto [first, second] = c.Pair(Promotion::kStrong);
  const Expr a = AbsOf(first) + second * 0;
  const Expr b = AbsOf(second) + first * 0;
  const auto unfinished = [](Expr rest) {
    return ReduceBools(true, Flattened(rest), IntsConstant(rest.builder(), {0}), false);
  };
  if (!IsInteger(a.type())) return c.Refuse(Invalid("it takes integers, not ", a.type()));
  const Expr divisor = BuildLoop(c.builder(), {}, unfinished(b), {a, b}, 2, [&](const Trip& trip) {
    const Expr done = Equal(trip.carried[1], 0);
    const Expr rest = Mod(trip.carried[0], Where(Not(done), trip.carried[1], 1));
    return Exprs{unfinished(rest), Select(done, trip.carried[0], trip.carried[1]), rest};
  })[0];
  return c.name() == "Gcd" ? divisor : a / Max(divisor, 1) * b;
}

Expr AddAllOp(const OpCall& c) {
  const Exprs terms = c.Promoted(c.Entries({0, "inputs"}), Promotion::kStrong);
  Expr sum = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) sum = sum + terms[i];
  return sum;
}

template <bool kLog1p>
Expr TimesLogOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  return Where(Not(Equal(a, 0)), a * Unary(kLog1p ? U::kLog1p : U::kLog, b), 0);
}

Expr Sinc(Expr x) {
  const Expr angle = x * std::numbers::pi;
  return Where(Not(Equal(x, 0)), Unary(U::kSin, angle) / angle, 1);
}

Expr CubeRoot(Expr x) {
  return Unary(U::kSign, x) * Binary(B::kPow, AbsOf(x), ScalarLike(x, 1.0 / 3));
}

Expr Truncated(Expr x) {
  return IsFloat(x.type()) ? Select(Less(x, 0), Unary(U::kCeil, x), Unary(U::kFloor, x)) : x;
}

// Keras 3 steps in f64, and so gets back a narrower real.
Expr NextAfterOp(const OpCall& c) {
  const auto [from, to] = c.Pair(Promotion::kStrongReal);
  const Expr x = c.keras3() ? Cast(from, ElementType::kF64) : from;
  const Expr goal = Cast(to, x.type());
  const ElementType word = SizeOf(x.type()) == 8 ? ElementType::kI64 : ElementType::kI32;
  const Expr outwards = Cast(Equal(Less(x, goal), Less(0, x)), word);
  const Expr bits = Emit(c.builder(), op::BitCast{word}, {x}) + (outwards * 2 - 1);
  // From zero the step is smaller than any normal number.
  const Expr next = Where(Not(Equal(x, 0)), Emit(c.builder(), op::BitCast{x.type()}, {bits}), 0);
  return Cast(Select(Either(IsNan(x), IsNan(goal)), x + goal, Select(Equal(x, goal), goal, next)),
              from.type());
}

Expr TruncatedDivideOp(const OpCall& c) {
  const auto [a, b] = c.Pair(Promotion::kStrong);
  return Truncated(a / b);
}

constexpr OpRule kElementwiseOps[] = {
    {"Negative Reciprocal Sign", [](const OpCall& c) { return SharedOp(c, c.x()); }},
    {"Arccos Arccosh Arcsin Arcsinh Arctan Arctanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Isfinite "
     "Isinf "
     "Isnan Log Log1p Rsqrt Sin Sinh Sqrt Tan Tanh",
     [](const OpCall& c) { return SharedOp(c, c.real_x()); }},
    {"Add FloorDivide Maximum Minimum Multiply Power Subtract", SharedPairOp<Promotion::kWeak>},
    {"BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterEqual Less LessEqual NotEqual",
     SharedPairOp<Promotion::kStrong>},
    {"Abs Absolute",
     [](const OpCall& c) { return c.x().type() == ElementType::kBool ? c.x() : AbsOf(c.x()); }},
    {"AllClose Isclose", CloseOp},
    {"Angle",
     [](const OpCall& c) {
       return Cast(Less(c.real_x(), 0), c.real_x().type()) * std::numbers::pi;
     }},
    {"Arctan2 atan2", PairOp<Promotion::kStrongReal, B::kAtan2>},
    {"BitwiseInvert BitwiseNot", [](const OpCall& c) { return Not(c.x()); }},
    {"BitwiseLeftShift LeftShift left_shift", ShiftOp<B::kShiftLeft>},
    {"BitwiseRightShift RightShift right_shift", ShiftOp<B::kShiftRight>},
    {"Cbrt", [](const OpCall& c) { return InSteps<CubeRoot>(WideReal(c.x())); }},
    {"Clip clip_by_value", ClipOp},
    {"Deg2rad", [](const OpCall& c) { return WideReal(c.x()) * (std::numbers::pi / 180); }},
    {"Divide DivideNoNan TrueDivide divide divide_no_nan truediv", TrueDivideOp},
    {"Erfinv erfinv", [](const OpCall& c) { return Unary(U::kErfinv, c.real_x()); }},
    {"Exp2",
     [](const OpCall& c) { return Binary(B::kPow, ScalarLike(c.real_x(), 2), c.real_x()); }},
    {"Fabs", [](const OpCall& c) { return AbsOf(c.real_x()); }},
    {"Fmax", ExtremeNumberOp<B::kMax>},
    {"Fmin", ExtremeNumberOp<B::kMin>},
    {"Fmod truncatemod", PairOp<Promotion::kStrong, B::kFmod>},
    {"Gcd Lcm", DivisorOp},
    {"Heaviside", HeavisideOp},
    {"Hypot", HypotOp},
    {"Isneginf", [](const OpCall& c) { return Equal(c.real_x(), -kInfinity); }},
    {"Isposinf", [](const OpCall& c) { return Equal(c.real_x(), kInfinity); }},
    {"Ldexp", LdexpOp},
    {"Log10", [](const OpCall& c) { return Unary(U::kLog, c.real_x()) / std::numbers::ln10; }},
    {"Log2", [](const OpCall& c) { return Unary(U::kLog, c.real_x()) / std::numbers::ln2; }},
    {"Logaddexp", LogAddExpOp<false>},
    {"Logaddexp2", LogAddExpOp<true>},
    {"LogicalAnd LogicalNot LogicalOr LogicalXor", LogicalOp},
    {"Mod mod", PairOp<Promotion::kStrong, B::kMod>},
    {"NanToNum", NanToNumOp},
    {"Rad2deg", [](const OpCall& c) { return WideReal(c.x()) * (180 / std::numbers::pi); }},
    {"Round round", RoundOp},
    {"Signbit", [](const OpCall& c) { return SignBit(c.x()); }},
    {"Sinc", [](const OpCall& c) { return Sinc(c.real_x()); }},
    {"Square",
     [](const OpCall& c) {
       const Expr x = c.x().type() == ElementType::kBool ? Cast(c.x(), ElementType::kI32) : c.x();
       return x * x;
     }},
    {"Trunc", [](const OpCall& c) { return Truncated(c.x()); }},
    {"accumulate_n add_n", AddAllOp},
    {"div", OldDivideOp},
    {"eq ne", EqualityOp},
    {"multiply_no_nan",
     [](const OpCall& c) {
       const auto [a, b] = c.Pair(Promotion::kStrong);
       return Where(Not(Equal(b, 0)), a * b, 0);
     }},
    {"scalar_mul",
     [](const OpCall& c) {
       return c.Needed("x") * c.Operand(Parameter(0, "scalar"), c.Needed("x").type());
     }},
    {"xlog1py", TimesLogOp<true>},
    {"xlogy", TimesLogOp<false>},
    {"ndtri", [](const OpCall& c) { return Unary(U::kErfcinv, c.x() * 2) * -std::numbers::sqrt2; }},
    {"reciprocal_no_nan",
     [](const OpCall& c) { return Where(Not(Equal(c.x(), 0)), Unary(U::kReciprocal, c.x()), 0); }},
    {"Lgamma lgamma", [](const OpCall& c) { return Unary(U::kLgamma, c.real_x()); }},
    {"Nextafter nextafter", NextAfterOp},
    {"digamma", [](const OpCall& c) { return Unary(U::kDigamma, c.x()); }},
    {"erfcinv", [](const OpCall& c) { return Unary(U::kErfcinv, c.x()); }},
    {"truncatediv", TruncatedDivideOp},
    {"xdivy",
     [](const OpCall& c) {
       const auto [a, b] = c.Pair(Promotion::kStrong);
       return Where(Not(Equal(a, 0)), a / b, 0);
     }},
};

}  // namespace

std::span<const OpRule> ElementwiseOps() { return kElementwiseOps; }

}  // namespace infer::keras
