#include "graph/widen_halves.h"

#include "infer/session.h"
#include "tests/support/op_text.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using enum op::UnaryKind;
using Doubles = std::vector<double>;

// What the widened graph of `function` gives for `x`.
Doubles Widened(const std::function<Expr(Expr)>& function, std::string_view x) {
  Sketch s;
  Graph graph = s.Finish({function(s.Input(x.substr(0, x.find(' '))))}).value();
  WidenHalves(graph);
  EXPECT_OK(Verify(graph));
  Session session = Session::Create(ModelOf(graph).value()).value();
  EXPECT_OK(session.Feed(0, ParseFact(x).value));
  EXPECT_OK(session.Run());
  return ValuesOf(session.OutputView(0).value());
}

Expr MeanOfAll(Expr x) { return Reduce(op::ReduceKind::kMean, x, {0}, true); }
Expr RootMeanSquare(Expr x) { return Unary(kSqrt, MeanOfAll(x * x)); }

TEST(WidenHalves, ANormsSquaresNeitherOverflowNorVanish) {
  const auto standardised = [](Expr x) {
    const Expr centred = x - MeanOfAll(x);
    return centred / RootMeanSquare(centred);
  };
  EXPECT_EQ(Widened(standardised, "f16[5] 2000 0 0 0 0"), (Doubles{2, -0.5, -0.5, -0.5, -0.5}));
  EXPECT_EQ(Widened(standardised, "f16[2] 1e-4 -1e-4"), (Doubles{1, -1}));
}

TEST(WidenHalves, NorDoThoseOfAConstant) {
  for (const char* values : {"f16[2] 2000 -2000", "f16[2] 1e-4 -1e-4"}) {
    const auto scaled = [&](Expr x) {
      const Expr constant(x.builder(), x.builder().Constant(ParseFact(values).value));
      return x * (constant / RootMeanSquare(constant));
    };
    EXPECT_EQ(Widened(scaled, "f16[2] 3 4"), (Doubles{3, -4})) << values;
  }
}

TEST(WidenHalves, ARunPassesThroughViewsAndProductsOfActivations) {
  const auto length = [](Expr x) {
    return Unary(kSqrt, Reshape(MatMul(Reshape(x, {1, 2}), Reshape(x, {2, 1})), Shape{1}));
  };
  EXPECT_EQ(Widened(length, "f16[2] 300 400"), Doubles{500});
  EXPECT_EQ(Widened([](Expr x) { return x + 1 - x; }, "bf16[1] 1024"), Doubles{1});
}

TEST(WidenHalves, ReachesIntoLoops) {
  const auto once = [](Expr x) {
    const auto body = [](const Exprs& v) { return Exprs{RootMeanSquare(v[0])}; };
    return Sketch::Loop(IntConstant(x.builder(), 1), {x}, body)[0];
  };
  EXPECT_EQ(Widened(once, "f16[1] -1000"), Doubles{1000});
}

TEST(WidenHalves, CastsAroundArithmeticGo) {
  const auto through = [](Expr x) {
    return Cast(Cast(x, ElementType::kF16) + 1, ElementType::kF32);
  };
  EXPECT_EQ(Widened(through, "f32[1] 2048.5"), Doubles{2049.5});
}

TEST(WidenHalves, RoundTripsAndJumpsSeeRoundedValues) {
  const auto there_and_back = [](Expr x) {
    return Cast(Reshape(Cast(x, ElementType::kF16), {1, 1}), ElementType::kF32);
  };
  EXPECT_EQ(Widened(there_and_back, "f32[1] 2048.5"), Doubles{2048});
  EXPECT_EQ(Widened([](Expr x) { return Unary(kFloor, x - 0.25); }, "f16[1] 2000"), Doubles{2000});
}

}  // namespace
}  // namespace infer::test
