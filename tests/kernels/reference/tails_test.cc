#include "ops/elementwise/elementwise.h"
#include "ops/reduction/reduction.h"
#include "tests/kernels/reference/evaluate.h"

namespace infer::test {
namespace {

using enum op::UnaryKind;

TEST(ReferenceTails, FunctionsKeepTheDigitsThatOneWouldSwamp) {
  EXPECT_GIVES(op::Unary{{kLog1p}}, {"f32[4] 1e-20 -1e-9 -1 inf"}, {"f32[4] 1e-20 -1e-9 -inf inf"});
  EXPECT_GIVES(op::Unary{{kExpm1}}, {"f32[3] 1e-20 -1e-9 -inf"}, {"f32[3] 1e-20 -1e-9 -1"});
  EXPECT_GIVES(op::Unary{{kErfc}}, {"f32[3] 5 9 -inf"}, {"f32[3] 1.5374598e-12 4.1370317e-37 2"});
}

TEST(ReferenceTails, TheErrorFunctionsInvertToTheirEnds) {
  EXPECT_GIVES(op::Unary{{kErfinv}}, {"f64[7] 1e-20 0.3 -0.999999 0 -1 1.5 nan"},
               {"f64[7] 8.862269255e-21 0.2724627147 -3.4589107373 0 -inf nan nan"});
  EXPECT_GIVES(op::Unary{{kErfcinv}}, {"f64[7] 1e-30 0.4 1.7 0 2 -1 3"},
               {"f64[7] 8.1486162232 0.5951160814 -0.732869078 inf -inf nan nan"});
}

TEST(ReferenceTails, TheGammaFunctionsReflectAndHavePoles) {
  EXPECT_GIVES(op::Unary{{kLgamma}}, {"f64[4] 0.5 -1.5 1 -2"},
               {"f64[4] 0.5723649429 0.8600470154 0 inf"});
  EXPECT_GIVES(op::Unary{{kDigamma}}, {"f64[7] 1 0.001 -2.5 100 -3 inf 0"},
               {"f64[7] -0.5772156649 -1000.5755719 1.1031566406 4.6001618527 nan inf -inf"});
}

TEST(ReferenceTails, Atan2KnowsTheQuadrant) {
  EXPECT_GIVES(op::Binary{op::BinaryKind::kAtan2}, {"f32[4] 1 -1 0 inf", "f32[4] -1 0 -2 inf"},
               {"f32[4] 2.3561945 -1.5707963 3.1415927 0.7853982"});
}

TEST(ReferenceTails, NanWinsOrLosesAsAsked) {
  const Texts rows = {"f32[3,3] 1 nan 2 nan nan nan nan -inf inf"};
  EXPECT_GIVES(op::ArgReduce{.axis = 1}, rows, {"i64[3] 1 0 0"});
  EXPECT_GIVES(op::ArgReduce{.axis = 1, .nan_loses = true}, rows, {"i64[3] 2 0 2"});
  EXPECT_GIVES(op::ArgReduce{.axis = 1, .largest = false, .nan_loses = true}, rows,
               {"i64[3] 0 0 1"});
}

}  // namespace
}  // namespace infer::test
