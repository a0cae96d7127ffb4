#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/small/row_simd.h"
#include "tests/kernels/kernel_check.h"
#include "tests/kernels/vendor_duties.h"

namespace infer::test {
namespace {

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::vector<op::Activation> NativeFunctions() {
  using enum op::UnaryKind;
  return {op::Activation::Relu(),
          {kClamp, -0.5F, 0.25F},
          {kLeakyRelu, 0.2F},
          {kElu, 1.5F},
          {kHardSigmoid, 0.2F, 0.5F},
          {kHardSwish, 0.2F, 0.5F},
          {kSigmoid},
          {kSilu, 1.7F},
          {kTanh},
          {kGelu},
          {kGeluTanh},
          {kSoftplus},
          {kErf},
          {kExp},
          {kSqrt},
          {kReciprocal},
          {kAbs},
          {kNeg}};
}

// The absolute error of a function that cancels terms near 1, for operands up to 8.
double CancellationOf(op::UnaryKind kind) {
  using enum op::UnaryKind;
  if (kind == kHardSigmoid || kind == kHardSwish) return 1e-7;  // alpha * x + beta
  return 0;
}

TEST_P(KernelTest, UnaryFunctionsAgree) {
  if (GetParam().backend == Backend::kOneDnn) GTEST_SKIP() << "oneDNN is given no function";
  duty_ = Elu;
  for (const op::Activation& function : NativeFunctions()) {
    // The tails of both GELUs are powers with a large exponent, whose rounding they magnify.
    const bool steep =
        function.kind == op::UnaryKind::kGelu || function.kind == op::UnaryKind::kGeluTanh;
    for (const int64_t count : {random_.Int(1, 70), random_.Int(30000, 31000)}) {
      ASSERT_TRUE(Agrees({op::Unary{function}, {random_.Uniform({count}, -8, 8)}},
                         steep ? 1e-4 : 1e-5, CancellationOf(function.kind)))
          << NameOf(function.kind);
    }
  }
}

TEST_P(KernelTest, UnaryFunctionsKeepNanAndReachTheirLimits) {
  if (GetParam().backend == Backend::kOneDnn) GTEST_SKIP() << "oneDNN is given no function";
  duty_ = Elu;
  for (const op::Activation& function : NativeFunctions()) {
    for (const float x : {kNan, kInf, -kInf, 0.0F, 200.0F, -200.0F, 88.5F, 1e30F, -1e30F}) {
      EXPECT_TRUE(Agrees({op::Unary{function}, {F32({1}, {x})}}))
          << NameOf(function.kind) << " of " << x;
    }
  }
}

TEST_P(KernelTest, DivisionByZeroGivesInfinityOrNan) {
  SKIP_VENDORS("vendors are given no arithmetic");
  EXPECT_TRUE(
      Agrees({op::Binary{op::BinaryKind::kDiv}, {F32({3}, {2, -2, 0}), F32({3}, {0, 0, 0})}}));
}

TEST_P(KernelTest, MathsRoutinesKeepToTheirStatedErrors) {
  SKIP_VENDORS("these routines are native");
  using enum op::UnaryKind;
  struct Bound {
    op::Activation function;
    double (*exact)(double);
    double ulps;
    bool of_operand = false;
    simd::UnaryRoutine (*find)(Isa, op::UnaryKind) = simd::UnaryRoutineFor;
  };
  const Bound bounds[] = {
      {{kExp}, [](double x) { return std::exp(x); }, 2},
      {{kElu, 1}, [](double x) { return x < 0 ? std::expm1(x) : x; }, 2},
      {{kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }, 4},
      {{kTanh}, [](double x) { return std::tanh(x); }, 4},
      {{kTanh}, [](double x) { return std::tanh(x); }, 6, false, simd::QuickRoutineFor},
      {{kErf}, [](double x) { return std::erf(x); }, 4},
      {{kSoftplus}, [](double x) { return std::log1p(std::exp(x)); }, 6},
      {{kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 2, true},
      {{kGeluTanh},
       [](double x) {
         return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) /
                2;
       },
       4,
       true},
  };
  std::vector<float> in;
  for (int i = 0; i < 10000; ++i) {
    const auto x = static_cast<float>(80 * std::exp(-i / 500.0));
    in.insert(in.end(), {x, -x});
  }
  std::vector<float> out(in.size());
  for (const Bound& bound : bounds) {
    bound.find(GetParam().isa, bound.function.kind)(bound.function, in.data(), out.data(),
                                                    std::ssize(in), 1, 0);
    double worst = 0;
    for (size_t i = 0; i < in.size(); ++i) {
      const double exact = bound.exact(in[i]);
      worst = std::max(worst, std::abs(out[i] - exact) /
                                  std::ldexp(1, std::ilogb(bound.of_operand ? in[i] : exact) - 23));
    }
    EXPECT_LE(worst, bound.ulps) << NameOf(bound.function.kind);
  }
}

TEST_P(KernelTest, BroadcastArithmeticAgrees) {
  SKIP_VENDORS("vendors are given no arithmetic");
  using enum op::BinaryKind;
  for (int i = 0; i < 150; ++i) {
    Shape a;
    Shape b;
    for (int64_t axis = random_.Int(0, 4); axis > 0; --axis) {
      const int64_t size = random_.Int(1, axis == 1 ? 150 : 9);
      a.push_back(random_.Chance(0.7) ? size : 1);
      if (!b.empty() || random_.Chance(0.7)) b.push_back(random_.Chance(0.7) ? size : 1);
    }
    const op::BinaryKind kind = random_.Pick({kAdd, kSub, kMul, kDiv, kMin, kMax, kPRelu});
    KernelCase node = {op::Binary{kind}, {random_.Uniform(a), random_.Uniform(b)}};
    if (random_.Chance(0.3)) node.operands[random_.Int(0, 1)].mutable_values<float>()[0] = kNan;
    ASSERT_TRUE(Agrees(node)) << NameOf(kind);
  }
}

}  // namespace
}  // namespace infer::test
