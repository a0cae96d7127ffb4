#include "infer/graph_builder.h"

#include <cmath>
#include <functional>

#include "infer/session.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer {
namespace {

using Val = GraphBuilder::Value;
using Formula = std::function<Val(GraphBuilder& g, const Val& x)>;

absl::StatusOr<Tensor> Evaluate(const Formula& formula, const Tensor& x) {
  GraphBuilder g;
  g.Output("y", formula(g, g.Input("x", x.shape())));
  INFER_ASSIGN_OR_RETURN(const Model model, g.Build());
  INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model));
  INFER_RETURN_IF_ERROR(session.Feed("x", x));
  INFER_RETURN_IF_ERROR(session.Run());
  return Tensor::Copy(*session.OutputView("y"));
}

void ExpectResult(const Tensor& x, const Tensor& expected, const Formula& formula,
                  int line = __builtin_LINE()) {
  const testing::ScopedTrace trace(__FILE__, line, "");
  ASSERT_OK_AND_ASSIGN(const Tensor y, Evaluate(formula, x));
  EXPECT_TRUE(test::Close(y.view(), expected.view()));
}

using test::F32;

TEST(GraphBuilderTest, FunctionsFollowTheirDefinitions) {
  const std::pair<Val (GraphBuilder::*)(const Val&), double (*)(double)> cases[] = {
      {&GraphBuilder::Relu, [](double v) { return std::max(v, 0.0); }},
      {&GraphBuilder::Gelu, [](double v) { return v * std::erfc(-v / std::sqrt(2.0)) / 2; }},
      {&GraphBuilder::Silu, [](double v) { return v / (1 + std::exp(-v)); }},
      {&GraphBuilder::Sigmoid, [](double v) { return 1 / (1 + std::exp(-v)); }},
      {&GraphBuilder::Softplus, [](double v) { return std::log1p(std::exp(v)); }},
      {&GraphBuilder::Tanh, std::tanh},
      {&GraphBuilder::Exp, std::exp},
      {&GraphBuilder::Log, std::log},
      {&GraphBuilder::Sqrt, std::sqrt},
      {&GraphBuilder::Abs, std::fabs},
      {&GraphBuilder::Sin, std::sin},
      {&GraphBuilder::Cos, std::cos}};
  for (const auto& [method, exact] : cases) {
    ExpectResult(F32({2}, {-1.5, 2}), F32({2}, {exact(-1.5), exact(2)}), method);
  }
  const Tensor x = F32({2}, {-2, 3});
  ExpectResult(x, F32({2}, {-1, 2}), [](auto& g, auto& v) { return g.Clamp(v, -1, 2); });
  ExpectResult(x, F32({2}, {-0.5, 3}), [](auto& g, auto& v) { return g.LeakyRelu(v, 0.25); });
  ExpectResult(x, F32({2}, {2 * std::expm1(-2), 3}), [](auto& g, auto& v) { return g.Elu(v, 2); });
  ExpectResult(F32({2}, {0, std::log(3)}), F32({2}, {0.25, 0.75}),
               [](auto& g, auto& v) { return g.Softmax(v); });
}

TEST(GraphBuilderTest, NumbersTakeTheOtherOperandsType) {
  const Tensor x = F32({3}, {1, 2, 4});
  ExpectResult(x, F32({3}, {7, 2, -2}), [](auto&, auto& v) { return 8 / v - v * 2 + -(-v); });
  ExpectResult(x, F32({3}, {2, 4, 9}),
               [](auto& g, auto& v) { return g.Max(2, g.Min(g.Pow(v, 2), 9)); });
  ExpectResult(x, test::I64({3}, {0, 1, 2}),
               [](auto& g, auto& v) { return g.Cast(v, ElementType::kI64) / 2; });
}

TEST(GraphBuilderTest, ComparesAndSelects) {
  const Tensor x = F32({4}, {1, 2, 3, 4});
  ExpectResult(x, F32({4}, {0, 2, 3, 0}), [](auto& g, auto& v) {
    return g.Select(g.And(g.Greater(v, 1), g.LessOrEqual(v, 3)), v, 0);
  });
  ExpectResult(x, F32({4}, {5, 6, 5, 5}), [](auto& g, auto& v) {
    return g.Select(g.Or(g.Not(g.Equal(v, 2)), g.GreaterOrEqual(v, 3)), 5, 6);
  });
}

TEST(GraphBuilderTest, MultipliesAndReduces) {
  const Tensor x = F32({2, 3}, {1, 2, 3, 6, 5, 4});
  ExpectResult(x, F32({2, 1}, {8, 12}), [](auto& g, auto& v) {
    return g.Dense(v, g.Constant(F32({3, 1}, {1, 0, -1})), g.Constant(F32({1}, {10})));
  });
  ExpectResult(x, F32({2, 2}, {14, 28, 28, 77}),
               [](auto& g, auto& v) { return g.MatMul(v, v, false, true); });
  ExpectResult(x, F32({}, {21}), [](auto& g, auto& v) { return g.ReduceSum(v); });
  ExpectResult(x, F32({2, 1}, {2, 5}),
               [](auto& g, auto& v) { return g.ReduceMean(v, {-1}, true); });
  ExpectResult(x, F32({3}, {5, 3, 1}),
               [](auto& g, auto& v) { return g.ReduceMax(v, {0}) - g.ReduceMin(v, {0}); });
  ExpectResult(x, test::I64({2}, {2, 0}), [](auto& g, auto& v) { return g.ArgMax(v); });
}

TEST(GraphBuilderTest, MovesElements) {
  const Tensor x = F32({2, 3}, {1, 2, 3, 4, 5, 6});
  ExpectResult(x, F32({6}, {1, 4, 2, 5, 3, 6}),
               [](auto& g, auto& v) { return g.Reshape(g.Transpose(v), {kUnknownDim}); });
  ExpectResult(x, F32({2, 3}, {1, 3, 2, 4, 6, 5}), [](auto& g, auto& v) {
    return g.Concat({g.Slice(v, 1, 0, 3, 2), g.Gather(v, g.Constant(test::I64({1}, {1})), 1)}, 1);
  });
}

TEST(GraphBuilderTest, SlidesInEitherLayout) {
  // Two channels, {1, 2, 3} and {4, 5, 6}; the taps are {1, 10} and {100, 1000}.
  const Tensor first = F32({1, 2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor last = F32({1, 3, 2}, {1, 4, 2, 5, 3, 6});
  ExpectResult(first, F32({1, 1, 3}, {5421, 6532, 603}), [](auto& g, auto& v) {
    return g.Conv(v, g.Constant(F32({1, 2, 2}, {1, 10, 100, 1000})), {}, {.same_padding = true});
  });
  ExpectResult(last, F32({1, 2, 1}, {5421, 6532}), [](auto& g, auto& v) {
    return g.Conv(v, g.Constant(F32({2, 2, 1}, {1, 100, 10, 1000})), {},
                  {.layout = GraphBuilder::Layout::kChannelsLast});
  });
  ExpectResult(first, F32({1, 2, 2}, {2, 3, 5, 6}),
               [](auto& g, auto& v) { return g.MaxPool(v, {2}, {}); });
  ExpectResult(first, F32({1, 2, 2}, {1, 2.5, 4, 5.5}), [](auto& g, auto& v) {
    return g.AveragePool(v, {2}, {.strides = {2}, .pads_begin = {1}, .pads_end = {0}});
  });
}

TEST(GraphBuilderTest, RandomValuesHaveTheirDistributionsMoments) {
  const Formula moments = [](auto& g, auto&) {
    const Val normal = g.RandomNormal({10000}, 2);
    return g.Concat({g.ReduceMean(g.RandomUniform({10000}, 1), {}, true),
                     g.ReduceMean(normal * normal, {}, true)},
                    0);
  };
  ASSERT_OK_AND_ASSIGN(const Tensor y, Evaluate(moments, F32({}, {0})));
  EXPECT_NEAR(y.values<float>()[0], 0.5, 0.02);
  EXPECT_NEAR(y.values<float>()[1], 1, 0.06);
}

TEST(GraphBuilderTest, KnowsShapesBeforeTheModelRuns) {
  GraphBuilder g;
  const Val y = g.Dense(g.Input("x", {kUnknownDim, 2}), g.Constant(std::vector<float>(6), {2, 3}));
  EXPECT_EQ(y.shape(), Shape({kUnknownDim, 3}));
  EXPECT_EQ(g.Less(y, 0).type(), ElementType::kBool);
}

TEST(GraphBuilderTest, ReportsTheFirstMistake) {
  const std::pair<Formula, const char*> cases[] = {
      {[](auto& g, auto& v) { return g.Relu(g.MatMul(v, v)) + Val(); }, "MatMul"},
      {[](auto& g, auto&) { return g.Relu(Val()); }, "never assigned"},
      {[](auto&, auto& v) { return v + GraphBuilder().Scalar(1); }, "another GraphBuilder"},
      {[](auto& g, auto&) { return g.Input("x", {1}); }, "two inputs"},
      {[](auto& g, auto&) { return g.Input("z", {-2}); }, "negative"},
      {[](auto& g, auto&) { return g.Constant(std::vector<float>(3), {2, 2}); }, "Constant"},
      {[](auto& g, auto&) { return g.Concat({}, 0); }, "Concat"},
      {[](auto& g, auto& v) { return g.Conv(v, v, {}, {}); }, "rank 3 to 5"},
      {[](auto& g, auto& v) { return g.MaxPool(v, {2, 2}, {}); }, "MaxPool"}};
  for (const auto& [formula, message] : cases)
    EXPECT_ERROR(Evaluate(formula, F32({1, 2}, {1, 2})), message);
}

TEST(GraphBuilderTest, BuildsOnceAndOnlyWithAnOutput) {
  EXPECT_ERROR(GraphBuilder().Build(), "no output");
  GraphBuilder g;
  const Val x = g.Input("x", {1});
  g.Output("y", x);
  EXPECT_OK(g.Build());
  EXPECT_EQ(g.Relu(x).shape(), std::nullopt);
  EXPECT_ERROR(g.Build(), "called before");
}

}  // namespace
}  // namespace infer
