#include "passes/rules.h"

#include <cmath>
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/elementwise/random.h"
#include "ops/movement/movement.h"
#include "ops/product/matmul.h"
#include "ops/product/quantized.h"
#include "ops/reduction/normalization.h"
#include "passes/merge_equal_nodes.h"
#include "plan/evaluate.h"
#include "plan/pack_weights.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

struct RuleCase {
  const char* ops;  // Those left, in order.
  Exprs (*make)(Sketch& s, Expr x);
};

// On an x of [1,4,4,2], the rule must leave the ops named and every value as it was.
void CheckRule(Rewriter::Rule rule, std::initializer_list<RuleCase> cases) {
  Random random;
  for (const RuleCase& c : cases) {
    Sketch s;
    ASSERT_OK_AND_ASSIGN(const Graph before, s.Finish(c.make(s, s.Input("f32[1,4,4,2]"))));
    SCOPED_TRACE(ToString(before));
    BuildContext context = FoldingContext();
    ASSERT_OK_AND_ASSIGN(const Graph after, Rewriter::Run(before, {&rule, 1}, context));
    ASSERT_OK(Verify(after));
    std::string ops;
    for (const Node& node : after.nodes) ops += Cat(ops.empty() ? "" : " ", node.op.name());
    EXPECT_EQ(ops, c.ops);
    const std::vector<Tensor> x = {random.Uniform({1, 4, 4, 2}, -4, 4)};
    ASSERT_OK_AND_ASSIGN(const auto expected, Reckon(before, x));
    ASSERT_OK_AND_ASSIGN(const auto actual, Interpret(after, x));
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(expected[i].Admits(actual[i].view(), 1e-6));
  }
}

Expr Times(Sketch& s, Expr x) { return MatMul(x, s.Constant("f32[2,2] 1 -2 0.5 3")); }
Expr Convolved(Sketch& s, Expr x) {
  return s.Emit(op::Conv{{.size = {2, 2}}}, {x, s.Constant("f32[2,2,2,2] 1 -2 0.5")});
}
Expr Padded(Sketch& s, Expr x, const char* value, int64_t channels = 0) {
  return s.Emit(op::Pad{},
                {x, s.Integers({0, 1, 0, channels, 0, 2, 1, -channels}), s.Constant(value)});
}
Expr ChannelsFirst(Expr x) { return Transpose(x, {0, 3, 1, 2}); }
Expr ChannelsLast(Expr x) { return Transpose(x, {0, 2, 3, 1}); }
Expr Sigmoid(Expr x) { return Unary(op::UnaryKind::kSigmoid, x); }
Expr RowMean(Expr x) { return Reduce(op::ReduceKind::kMean, x, {-1}, true); }
Expr Softmax(Sketch& s, Expr x, int64_t axis, bool log = false) {
  return s.Emit(op::Softmax{axis, log}, {x});
}
Expr SpelledSoftmax(Expr x, int64_t max_axis, int64_t sum_axis) {
  const Expr powers =
      Unary(op::UnaryKind::kExp, x - Reduce(op::ReduceKind::kMax, x, {max_axis}, true));
  return powers / Reduce(op::ReduceKind::kSum, powers, {sum_axis}, true);
}
// From the grid of 0.5 around the u8 100 to another.
Expr Requantized(Sketch& s, Expr x, const char* scale, const char* zero) {
  const Expr half = s.Constant("f32[] 0.5");
  const Expr middle = s.Constant("u8[] 100");
  x = s.Emit(op::Dequantize{}, {s.Emit(op::Quantize{}, {x, half, middle}), half, middle});
  return s.Emit(op::Quantize{}, {x, s.Constant(scale), s.Constant(zero)});
}

// clang-format off
#define RULE_CASE(ops, ...) {ops, []([[maybe_unused]] Sketch& s, Expr x) { return Exprs{__VA_ARGS__}; }}

TEST(Simplify, DropsOnlyNodesThatDoNothing) {
  CheckRule(Simplify, {
      RULE_CASE("", Slice(x * 1 / 1, 1, 0, 99)),
      RULE_CASE("", Reshape(Reshape(x, {32}), {1, 4, 4, 2})),
      RULE_CASE("Reshape", Reshape(Unsqueeze(x, {0}), {8, 4})),
      RULE_CASE("Binary", x * s.Constant("f32[1,1,1,1,1] 1")),
      RULE_CASE("Slice", Slice(x, 1, -1, -99, -1)),
      RULE_CASE("Concat", Concat({Concat({x, x}, -1), x}, 3)),
      RULE_CASE("Concat Concat", Concat({Concat({x, x}, 1), s.Constant("f32[1,8,4,1] 0..")}, 3)),
  });
}

TEST(SinkTranspose, CancelsAPairAcrossWhatLiesBetween) {
  CheckRule(SinkTranspose, {
      RULE_CASE("", ChannelsLast(ChannelsFirst(x))),
      RULE_CASE("Binary Unary", ChannelsLast(Sigmoid(ChannelsFirst(x) + s.Constant("f32[2,1,1] 1 2")))),
      RULE_CASE("Concat Slice", ChannelsLast(Slice(Concat({ChannelsFirst(x), ChannelsFirst(x)}, 1), 2, 1, 3))),
      RULE_CASE("Reduce", Reduce(op::ReduceKind::kMax, ChannelsFirst(x), {2, 3}, false)),
      RULE_CASE("MatMul", MatMul(x, Transpose(x, {0, 1, 3, 2}))),
      RULE_CASE("Transpose Reshape", Reshape(ChannelsFirst(x), {32})),
  });
}

TEST(FoldScale, MovesOnlyAFiniteFactorForEachChannelIntoTheWeights) {
  CheckRule(FoldScale, {
      RULE_CASE("MatMul", Times(s, x) / 4),
      RULE_CASE("Conv", s.Constant("f32[2] 2 -3") * Convolved(s, x)),
      RULE_CASE("MatMul Binary", Times(s, x) / 0.0),
      RULE_CASE("MatMul Binary", Times(s, x) * s.Constant("f32[4,1] 1..")),
      RULE_CASE("MatMul Binary", s.Constant("f32[] 2") / Times(s, x)),
  });
}

TEST(FusePad, TakesOnlyZerosAroundAConvolutionsImage) {
  CheckRule(FusePad, {
      RULE_CASE("Conv", Convolved(s, Padded(s, x, "f32[] 0"))),
      RULE_CASE("Pad Conv", Convolved(s, Padded(s, x, "f32[] 1"))),
      RULE_CASE("Pad Conv", Convolved(s, Padded(s, x, "f32[] 0", 1))),
      RULE_CASE("Pad Pool", s.Emit(op::Pool{.window = {.size = {2, 2}}}, {Padded(s, x, "f32[] 0")})),
  });
}

TEST(FuseFunctions, FindsExactSpellingsWhoseInnerValuesAreTheirOwn) {
  using enum op::UnaryKind;
  CheckRule(FuseFunctions, {
      RULE_CASE("Unary", Sigmoid(x) * x),
      RULE_CASE("Unary", (Unary(kErf, x / 1.4142135) + 1) * x * 0.5),
      RULE_CASE("Unary", x * Unary(kClamp, x + 3, 0, 6) / 6),
      RULE_CASE("Binary Unary Binary", x * Sigmoid(x * 1.7)),
      RULE_CASE("LayerNorm", x / Unary(kSqrt, RowMean(x * x) + 0.1) * s.Constant("f32[2] 2 3") + 1),
      {"Unary Binary", [](Sketch&, Expr x) { const Expr gate = Sigmoid(x); return Exprs{x * gate, gate}; }},
  });
}

TEST(FuseEpilogue, TakesBiasResidualAndActivationInThatOrder) {
  CheckRule(FuseEpilogue, {
      RULE_CASE("MatMul", Sigmoid(Times(s, x) - s.Constant("f32[2] 1 2") + x)),
      RULE_CASE("Conv", Sigmoid(Convolved(s, x) + 1 + 2)),
      RULE_CASE("MatMul Binary", Sigmoid(Times(s, x)) + 1),
      RULE_CASE("MatMul Binary", x - Times(s, x)),
      RULE_CASE("MatMul Binary", Times(s, x) + s.Constant("f32[2,1,1,1] 1 2")),
      {"MatMul Unary", [](Sketch& s, Expr x) { const Expr y = Times(s, x); return Exprs{Sigmoid(y), y}; }},
  });
}

TEST(SinkTranspose, KeepsTheKindOfASoftmax) {
  CheckRule(SinkTranspose, {
      RULE_CASE("Softmax", ChannelsLast(Softmax(s, ChannelsFirst(x), 1))),
      RULE_CASE("Softmax", ChannelsLast(Softmax(s, ChannelsFirst(x), 1, true))),
  });
}

TEST(FusePad, AddsToTheConvolutionsOwnPadding) {
  CheckRule(FusePad, {
      RULE_CASE("Conv", s.Emit(op::Conv{{.size = {2, 2}, .pads_begin = {0, 1}, .pads_end = {1, 2}}},
                               {Padded(s, x, "f32[] 0"), s.Constant("f32[2,2,2,2] 1 -2 0.5")})),
  });
}

TEST(FuseFunctions, GivesALayerNormOneScaleAndThenOneBias) {
  CheckRule(FuseFunctions, {
      RULE_CASE("LayerNorm Binary", s.Emit(op::LayerNorm{}, {x}) * 2 * 3),
      RULE_CASE("LayerNorm Binary", s.Emit(op::LayerNorm{}, {x}) + 2 + 3),
      RULE_CASE("LayerNorm Binary", (s.Emit(op::LayerNorm{}, {x}) + 2) * 3),
  });
}

TEST(FuseSoftmax, NeedsTheMaximumAndTheSumOnOneAxis) {
  CheckRule(FuseSoftmax, {
      RULE_CASE("Softmax", SpelledSoftmax(x, 2, -2)),
      RULE_CASE("Reduce Binary Unary Reduce Binary", SpelledSoftmax(x, 1, 2)),
  });
}

TEST(FuseAttention, TakesScalesMasksTransposesAndSharedKeys) {
  CheckRule(FuseAttention, {
      RULE_CASE("Attention", MatMul(Softmax(s, MatMul(x, x, false, true) * 0.25 + s.Constant("f32[4] 0 -1 2"), 3), x)),
      RULE_CASE("Attention", MatMul(Softmax(s, MatMul(x, x, true, false) * 0.125, 3), x, false, true)),
      RULE_CASE("Reduce Attention", [&] {
        const Expr shared = Reduce(op::ReduceKind::kMean, x, {1}, true);
        return MatMul(Softmax(s, MatMul(x, shared, false, true), 3), shared);
      }()),
  });
}

TEST(FuseAttention, LeavesASoftmaxThatIsNotAPlainOneOverTheKeys) {
  CheckRule(FuseAttention, {
      RULE_CASE("MatMul Softmax MatMul", MatMul(Softmax(s, MatMul(x, x, false, true), 2), x)),
      RULE_CASE("MatMul Softmax MatMul", MatMul(Softmax(s, MatMul(x, x, false, true), 3, true), x)),
  });
}

TEST(FuseQuantized, SkipsARoundTripOnlyOnOneGrid) {
  CheckRule(FuseQuantized, {
      RULE_CASE("Quantize", Requantized(s, x, "f32[] 0.5", "u8[] 100")),
      RULE_CASE("Quantize Dequantize Quantize", Requantized(s, x, "f32[] 0.5", "u8[] 101")),
      RULE_CASE("Quantize Dequantize Quantize", Requantized(s, x, "f32[] 0.25", "u8[] 100")),
      RULE_CASE("Quantize Dequantize Quantize", Requantized(s, x, "f32[] 0.5", "i8[] 100")),
  });
}

#undef RULE_CASE
// clang-format on

TEST(Folding, LeavesToThePlanAResultMuchLargerThanItsOperands) {
  Sketch s;
  const Expr one = s.Constant("f32[] 1");
  EXPECT_EQ(ValuesOf(Expand(one + one, s.Integers({2})).fact().value.view()),
            (std::vector<double>{2, 2}));
  EXPECT_FALSE(Expand(one, s.Integers({1000, 1000})).fact().value);
  const Expr large = s.Constant("f32[600000] 1");
  EXPECT_FALSE(Concat({large, large}, 0).fact().value);
}

TEST(MergeEqualNodes, GoesByEveryFieldAndOperand) {
  Sketch s;
  const Expr x = s.Input("f32[2]");
  const auto leaky = [&](float slope) { return Unary(op::UnaryKind::kLeakyRelu, x, slope); };
  const auto random = [&] { return s.Emit(op::Random{}, {s.Integers({2})}); };
  ASSERT_OK_AND_ASSIGN(Graph graph,
                       s.Finish({leaky(0.5F) * 3, leaky(0.5F) * 3, leaky(0.5F) * 4,
                                 leaky(std::nextafter(0.5F, 1.0F)) * 3, random(), random()}));
  MergeEqualNodes(graph);
  EXPECT_OK(Verify(graph));
  EXPECT_EQ(graph.outputs[0], graph.outputs[1]);
  EXPECT_EQ(graph.nodes.size(), 7);
}

TEST(PackWeights, NeverKeepsAWeightInTwoForms) {
  for (const bool shared : {false, true}) {
    Sketch s;
    const Expr weights = s.Constant("f32[3,32] 0..");
    const Expr product = MatMul(s.Input("f32[?,3]"), weights);
    ASSERT_OK_AND_ASSIGN(Graph graph, s.Finish({product, shared ? weights : product}));
    WeightStore store;
    ASSERT_OK(PackWeights(graph, store, {}, false));
    const Fact& packed = graph.values[graph.nodes[0].inputs[1]];
    EXPECT_EQ(store.Panels(packed) == nullptr, shared);
    EXPECT_EQ(static_cast<bool>(packed.value), shared);
  }
}

}  // namespace
}  // namespace infer::test
