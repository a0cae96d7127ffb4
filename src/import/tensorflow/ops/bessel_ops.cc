// Bessel functions of orders 0 and 1, in f64: a power series near zero, and Hankel's beyond it.

#include <numbers>
#include <vector>

#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

// Where both series are at their worst, about 1e-7: the one cancels, and the other diverges.
constexpr double kBesselSeam = 9;
constexpr int kPowerTerms = 26;
constexpr int kHankelTerms = 18;

Expr Polynomial(const std::vector<double>& factors, Expr x) {
  Expr sum = ScalarLike(x, factors.back());
  for (size_t k = factors.size() - 1; k > 0; --k) sum = sum * x + factors[k - 1];
  return sum;
}

// `family` is I, J, K or Y.
Expr BesselNearZero(char family, int order, Expr x) {
  std::vector<double> plain = {1};
  std::vector<double> weighted;  // By the digammas of k + 1 and k + order + 1.
  double digammas = order - 2 * std::numbers::egamma;
  for (int k = 1; k < kPowerTerms; ++k) {
    weighted.push_back(plain.back() * digammas);
    plain.push_back(plain.back() / (k * (k + order)));
    digammas += 1.0 / k + 1.0 / (k + order);
  }
  const Expr square = x * x * (family == 'I' || family == 'K' ? 0.25 : -0.25);
  const Expr power = order == 1 ? x * 0.5 : ScalarLike(x, 1);
  const Expr first_kind = power * Polynomial(plain, square);
  if (family == 'I' || family == 'J') return first_kind;
  Expr y =
      Unary(op::UnaryKind::kLog, x * 0.5) * first_kind - power * Polynomial(weighted, square) * 0.5;
  if (order == 1) y = y + ScalarLike(x, family == 'K' ? 1 : -1) / x;
  return y * (family == 'Y' ? 2 / std::numbers::pi : order == 1 ? 1 : -1);
}

// I comes without its factor exp(x), and K without exp(-x).
Expr BesselFarOut(char family, int order, Expr x) {
  using enum op::UnaryKind;
  using std::numbers::pi;
  std::vector<double> parts[2];  // The even and the odd terms.
  double term = 1;
  for (int k = 0; k < kHankelTerms; ++k) {
    parts[k % 2].push_back(term);
    term *= (4.0 * order - (2 * k + 1) * (2 * k + 1)) / (8 * (k + 1));
  }
  const bool waves = family == 'J' || family == 'Y';
  const Expr inverse_square = ScalarLike(x, waves ? -1 : 1) / (x * x);
  const Expr even = Polynomial(parts[0], inverse_square);
  const Expr odd = Polynomial(parts[1], inverse_square) / x;
  if (family == 'I') return (even - odd) / Unary(kSqrt, x * (2 * pi));
  if (family == 'K') return (even + odd) / Unary(kSqrt, x * (2 / pi));
  // Y lags J by a quarter turn.
  const Expr angle = x - pi / 2 * (order + (family == 'Y' ? 1.5 : 0.5));
  return (even * Unary(kCos, angle) - odd * Unary(kSin, angle)) / Unary(kSqrt, x * (pi / 2));
}

Expr ImportBessel(const NodeCall& c) {
  const std::string_view name = c.op().substr(std::string_view("Bessel").size());
  const char family = name[0];
  const int order = name[1] - '0';
  const Expr given = Cast(c[0], ElementType::kF64);
  const Expr x = AbsOf(given);
  Expr near = BesselNearZero(family, order, x);
  Expr far = BesselFarOut(family, order, x);
  if (family == 'I' || family == 'K') {
    const Expr growth = Unary(op::UnaryKind::kExp, family == 'I' ? x : x * -1);
    if (name.ends_with('e')) {
      near = near / growth;
    } else {
      far = far * growth;
    }
  }
  Expr y = Select(Less(x, kBesselSeam), near, far);
  if (family == 'K' || family == 'Y') {
    y = Where(Not(LessOrEqual(given, ScalarLike(x, 0))), y, family == 'K' ? kInfinity : -kInfinity);
  } else if (order == 1) {
    y = y * Unary(op::UnaryKind::kSign, given);
  }
  return Cast(y, c[0].type());
}

constexpr OpRule kBesselRules[] = {
    {"BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK0e BesselK1 "
     "BesselK1e BesselY0 BesselY1",
     ImportBessel},
};

}  // namespace

std::span<const OpRule> BesselRules() { return kBesselRules; }

}  // namespace infer::tf
