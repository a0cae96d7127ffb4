#include "kernels/reference/functions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <type_traits>

#include "kernels/reference/special_functions.h"
#include "kernels/reference/wide.h"

namespace infer::reference {
namespace {

double Clamp(double x, double low, double high) { return std::min(std::max(x, low), high); }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double GeluTanh(double x) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * Sigmoid(2 * kScale * (x + 0.044715 * x * x * x));
}

using RealFunction = double (*)(double x, double alpha, double beta);

RealFunction FunctionOf(op::UnaryKind kind) {
  using enum op::UnaryKind;
#define INFER_FUNCTION(name, ...)                                                                \
  case name:                                                                                     \
    return [](double x, [[maybe_unused]] double alpha, [[maybe_unused]] double beta) -> double { \
      return __VA_ARGS__;                                                                        \
    }
  switch (kind) {
    INFER_FUNCTION(kClamp, Clamp(x, alpha, beta));
    INFER_FUNCTION(kLeakyRelu, x < 0 ? alpha * x : x);
    INFER_FUNCTION(kElu, x < 0 ? alpha * std::expm1(x) : x);
    INFER_FUNCTION(kHardSigmoid, Clamp(alpha * x + beta, 0, 1));
    INFER_FUNCTION(kHardSwish, x * Clamp(alpha * x + beta, 0, 1));
    INFER_FUNCTION(kSigmoid, Sigmoid(x));
    INFER_FUNCTION(kSilu, x * Sigmoid(alpha * x));
    INFER_FUNCTION(kTanh, std::tanh(x));
    INFER_FUNCTION(kGelu, 0.5 * x * std::erfc(-x / std::numbers::sqrt2));
    INFER_FUNCTION(kGeluTanh, GeluTanh(x));
    INFER_FUNCTION(kSoftplus, std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))));
    INFER_FUNCTION(kErf, std::erf(x));
    INFER_FUNCTION(kErfc, std::erfc(x));
    INFER_FUNCTION(kErfinv, InverseErf(x));
    INFER_FUNCTION(kErfcinv, InverseErfc(x));
    INFER_FUNCTION(kExp, std::exp(x));
    INFER_FUNCTION(kExpm1, std::expm1(x));
    INFER_FUNCTION(kLog, std::log(x));
    INFER_FUNCTION(kLog1p, std::log1p(x));
    INFER_FUNCTION(kLgamma, LogGamma(x));
    INFER_FUNCTION(kDigamma, Digamma(x));
    INFER_FUNCTION(kSqrt, std::sqrt(x));
    INFER_FUNCTION(kReciprocal, 1 / x);
    INFER_FUNCTION(kAbs, std::abs(x));
    INFER_FUNCTION(kNeg, -x);
    INFER_FUNCTION(kSign, x == 0 || std::isnan(x) ? std::abs(x) : std::copysign(1.0, x));
    INFER_FUNCTION(kFloor, std::floor(x));
    INFER_FUNCTION(kCeil, std::ceil(x));
    INFER_FUNCTION(kRound, std::nearbyint(x));
    INFER_FUNCTION(kSin, std::sin(x));
    INFER_FUNCTION(kCos, std::cos(x));
    INFER_FUNCTION(kTan, std::tan(x));
    INFER_FUNCTION(kAsin, std::asin(x));
    INFER_FUNCTION(kAcos, std::acos(x));
    INFER_FUNCTION(kAtan, std::atan(x));
    INFER_FUNCTION(kSinh, std::sinh(x));
    INFER_FUNCTION(kCosh, std::cosh(x));
    INFER_FUNCTION(kAsinh, std::asinh(x));
    INFER_FUNCTION(kAcosh, std::acosh(x));
    INFER_FUNCTION(kAtanh, std::atanh(x));
    case kIdentity:
    case kNot:
      break;
  }
#undef INFER_FUNCTION
  return nullptr;
}

template <typename W>
W Saturated(double value, ElementType type) {
  if (value <= Lowest<double>(type)) return Lowest<W>(type);
  if (value >= Highest<double>(type)) return Highest<W>(type);
  return std::isnan(value) ? 0 : static_cast<W>(value);
}

template <typename W>
W Negated(W value) {
  return static_cast<W>(-static_cast<uint64_t>(value));
}

// The remainder of a truncating division, given the divisor's sign.
template <typename W>
W WithSignOf(W remainder, W divisor) {
  return remainder != 0 && std::less()(remainder, W{0}) != std::less()(divisor, W{0})
             ? remainder + divisor
             : remainder;
}

template <typename W, typename Function>
bool Zip(W* __restrict a, const W* __restrict b, int64_t count, Function function) {
  for (int64_t i = 0; i < count; ++i) a[i] = static_cast<W>(function(a[i], b[i]));
  return true;
}

bool CombineOwn(op::BinaryKind kind, double* a, const double* b, int64_t count) {
  using enum op::BinaryKind;
  const auto zip = [&](auto function) { return Zip(a, b, count, function); };
  switch (kind) {
    case kDiv:
      return zip(std::divides());
    case kPow:
      return zip([](double x, double y) { return y == 2 ? x * x : std::pow(x, y); });
    case kMod:
      return zip([](double x, double y) { return WithSignOf(std::fmod(x, y), y); });
    case kAtan2:
      return zip([](double y, double x) { return std::atan2(y, x); });
    default:
      return zip([](double x, double y) { return std::fmod(x, y); });
  }
}

template <std::integral W>
bool CombineOwn(op::BinaryKind kind, W* a, const W* b, int64_t count) {
  using enum op::BinaryKind;
  const auto zip = [&](auto function) { return Zip(a, b, count, function); };
  const auto divide = [&](auto function) {
    return std::find(b, b + count, 0) == b + count && zip(function);
  };
  // The lowest integer over -1 traps.
  const auto minus_one = [](W y) { return std::is_signed_v<W> && y == static_cast<W>(-1); };
  switch (kind) {
    case kDiv:
      return divide([&](W x, W y) { return minus_one(y) ? Negated(x) : x / y; });
    case kMod:
      return divide([&](W x, W y) { return minus_one(y) ? 0 : WithSignOf(x % y, y); });
    case kFmod:
      return divide([&](W x, W y) { return minus_one(y) ? 0 : x % y; });
    case kAnd:
      return zip(std::bit_and());
    case kOr:
      return zip(std::bit_or());
    case kXor:
      return zip(std::bit_xor());
    case kShiftLeft:
      return zip([](uint64_t x, uint64_t y) { return y < 64 ? x << y : 0; });
    default:
      return zip([](W x, uint64_t y) { return y < 64 ? x >> y : x >> 63 >> 1; });
  }
}

}  // namespace

void Apply(const op::Activation& function, double* values, int64_t count) {
  const RealFunction apply = FunctionOf(function.kind);
  if (apply == nullptr) return;
  for (int64_t i = 0; i < count; ++i) values[i] = apply(values[i], function.alpha, function.beta);
}

template <typename W>
void ApplyToIntegers(const op::Activation& function, ElementType type, W* values, int64_t count) {
  using enum op::UnaryKind;
  const auto each = [&](auto apply) { std::transform(values, values + count, values, apply); };
  const auto negative = [](W x) { return std::less()(x, W{0}); };
  switch (function.kind) {
    case kIdentity:
    case kFloor:
    case kCeil:
    case kRound:
      return;
    case kClamp:
      return each([low = Saturated<W>(function.alpha, type),
                   high = Saturated<W>(function.beta, type)](W x) {
        return std::min(std::max(x, low), high);
      });
    case kAbs:
      return each([&](W x) { return negative(x) ? Negated(x) : x; });
    case kNeg:
      return each(Negated<W>);
    case kSign:
      return each([&](W x) { return negative(x) ? Negated(W{1}) : std::min(x, W{1}); });
    case kNot:
      return each([&](W x) { return type == ElementType::kBool ? x ^ 1 : ~x; });
    default:
      return each([&, apply = FunctionOf(function.kind)](W x) {
        return Saturated<W>(apply(static_cast<double>(x), function.alpha, function.beta), type);
      });
  }
}

template <typename W>
bool Combine(op::BinaryKind kind, W* a, const W* b, int64_t count) {
  using enum op::BinaryKind;
  using Wrapping = std::conditional_t<std::integral<W>, uint64_t, W>;
  const auto zip = [&](auto function) { return Zip(a, b, count, function); };
  switch (kind) {
    case kAdd:
      return zip(std::plus<Wrapping>());
    case kSub:
      return zip(std::minus<Wrapping>());
    case kMul:
      return zip(std::multiplies<Wrapping>());
    case kMin:
      return zip([](W x, W y) { return IsNan(y) ? y : std::min(x, y); });
    case kMax:
      return zip([](W x, W y) { return IsNan(y) ? y : std::max(x, y); });
    case kPRelu:
      return zip([](W x, W y) {
        return std::less()(x, W{0}) ? static_cast<W>(std::multiplies<Wrapping>()(x, y)) : x;
      });
    case kEqual:
      return zip(std::equal_to());
    case kLess:
      return zip(std::less());
    case kLessOrEqual:
      return zip(std::less_equal());
    default:
      return CombineOwn(kind, a, b, count);
  }
}

template void ApplyToIntegers(const op::Activation&, ElementType, int64_t*, int64_t);
template void ApplyToIntegers(const op::Activation&, ElementType, uint64_t*, int64_t);
template bool Combine(op::BinaryKind, double*, const double*, int64_t);
template bool Combine(op::BinaryKind, int64_t*, const int64_t*, int64_t);
template bool Combine(op::BinaryKind, uint64_t*, const uint64_t*, int64_t);

}  // namespace infer::reference
