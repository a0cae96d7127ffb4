#include "kernels/reference/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace infer::reference {
namespace {

// Newton's method has every digit after this many steps, from either start below.
constexpr int kNewtonSteps = 7;

double SlopeOfErf(double x) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); }

}  // namespace

double InverseErf(double y) {
  if (std::abs(y) > 0.5) return std::copysign(InverseErfc(1 - std::abs(y)), y);
  double x = y;
  for (int step = 0; step < kNewtonSteps; ++step) x -= (std::erf(x) - y) / SlopeOfErf(x);
  return x;
}

double InverseErfc(double y) {
  if (y > 1.5) return -InverseErfc(2 - y);
  if (y >= 0.5) return InverseErf(1 - y);
  if (y == 0) return std::numeric_limits<double>::infinity();
  // In the tail the logarithm of erfc is nearly a parabola, so that is what is solved.
  const double wanted = std::log(y);
  double x = std::sqrt(-wanted - std::log(1 - wanted) / 2);
  for (int step = 0; step < kNewtonSteps; ++step) {
    const double tail = std::erfc(x);
    x += (std::log(tail) - wanted) * (tail / SlopeOfErf(x));
  }
  return x;
}

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double Digamma(double x) {
  using std::numbers::pi;
  if (x == 0) return -1 / x;
  if (x < 0) {
    if (x == std::floor(x)) return std::numeric_limits<double>::quiet_NaN();
    return Digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
  }
  // The recurrence carries x to where five terms of the asymptotic series suffice.
  double sum = 0;
  while (x < 16) sum -= 1 / x++;
  const double s = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x -
         s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
}

}  // namespace infer::reference
