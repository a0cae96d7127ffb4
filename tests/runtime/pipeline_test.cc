// GraphBuilder::Call and Op, and the way from a camera's frame to a model.

#include <algorithm>
#include <numeric>

#include "tests/runtime/sample_models.h"

namespace infer::test {
namespace {

using Built = GraphBuilder::Value;

TEST(Op, TakesAttributesLeftOutInputsAndSeveralOutputs) {
  GraphBuilder g;
  const Built x = g.Input("x", {4});
  const GraphBuilder::Values best = g.Op("TopK", {x, g.Constant(I64({1}, {2}))}, {{"largest", 0}});
  const GraphBuilder::Values halves = g.Op("Split", {x}, {{"num_outputs", 2}});
  ASSERT_EQ(best.size() + halves.size(), 4U);
  g.Output("least", best);
  g.Output("where", g.Cast(best[1], ElementType::kF32));
  g.Output("clipped", g.Op("Clip", {halves[1], {}, g.Scalar(2)}) * 2);
  g.Output("leaky", g.Op("LeakyRelu", {halves[0]}, {{"alpha", 0.5F}}));
  g.Output("filled", g.Op("ConstantOfShape", {g.Op("Shape", {best})}, {{"value", F32({1}, {7})}}));
  g.Output("gelu", g.Op("com.microsoft.Gelu", {g.Scalar(0)}));
  Session session = Start(g.Build().value());
  EXPECT_EQ(RanOn(session, F32({4}, {3, -2, 5, 1})), (Floats{-2, 1}));
  EXPECT_EQ(OutputOf(session, "where"), (Floats{1, 3}));
  EXPECT_EQ(OutputOf(session, "clipped"), (Floats{4, 2}));
  EXPECT_EQ(OutputOf(session, "leaky"), (Floats{3, -1}));
  EXPECT_EQ(OutputOf(session, "filled"), (Floats{7, 7}));
}

TEST(Op, NamesWhatIsWrong) {
  const auto error = [](const std::function<Built(GraphBuilder&, const Built&)>& write) {
    GraphBuilder g;
    g.Output("y", write(g, g.Input("x", {4})));
    EXPECT_FALSE(g.status().ok());
    return g.Build();
  };
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Frobnicate", {x}); }), "UNIMPLEMENTED",
               "Frobnicate");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Relu", {x}, {{"alpha", 1}}); }), "alpha");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Elu", {x}, {{"alpha", "big"}}); }),
               "a float");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Relu", {x})[1]; }), "past the end");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Relu", {x}, {}, 2); }), "no output 1");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Add", {x}); }), "input 1");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("Split", {x}); }), "number of its outputs");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Op("SequenceConstruct", {x}); }), "sequence");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Call(Doubler("f32[3]"), {x}); }), "f32[3]",
               "f32[4]");
  EXPECT_ERROR(error([](auto& g, auto& x) { return g.Call(Doubler("f32[4]"), {x, x}); }),
               "1 inputs");
  EXPECT_ERROR(error([](auto& g, auto&) {
                 return g.Call(Doubler("f32[4]"), {g.Input("open", {kUnknownDim})});
               }),
               "f32[?]");
}

TEST(Call, RunsLoopsAndStoredWeightsAfterTheirModelsAreGone) {
  Random random;
  const Tensor x = random.Uniform({1, 8, 8, 3});
  GraphBuilder g;
  Floats expected;
  {
    const Model network = MakeLayerModel(random, x.shape()).value();
    Session alone = Start(network);
    expected = RanOn(alone, x);
    const Built input = g.Input("x", x.shape());
    const Built mean = (g.Call(network, {input}) + g.Call(network, {input * 1})) / 2;
    g.Output("y", g.Call(Counter(), {g.Reshape(mean, {kUnknownDim}),
                                     g.Input("trips", {1}, ElementType::kI64)}) -
                      3);
  }
  Session session = Start(g.Build().value());
  ASSERT_OK(session.Feed("trips", int64_t{3}));
  const Floats y = RanOn(session, x);
  const Shape shape = {expected.size()};
  EXPECT_TRUE(Close({ElementType::kF32, shape, y.data(), y.size()},
                    {ElementType::kF32, shape, expected.data(), expected.size()}, 1e-5, {1e-6}));
}

// A frame with padded rows, cropped, resized and normalised in one of the usual orders.
Model Preprocessor(Random& random, int64_t height, int64_t pitch, bool rounds) {
  const int64_t channels = random.Int(1, 4);
  const int64_t width = pitch / channels - random.Int(0, 3);
  GraphBuilder g;
  Built x = g.Slice(g.Input("x", {height, pitch}, ElementType::kU8), 1, 0, width * channels);
  x = g.Reshape(x, {1, height, width, channels});
  x = g.Slice(g.Slice(x, 1, random.Int(0, 3), height), 2, random.Int(0, 3), width);
  const auto normalise = [&](const Built& reals) {
    return (reals / 255 - g.Constant(random.Uniform({channels}))) * 2;
  };
  const bool normalises_first = !rounds && random.Chance();
  if (!rounds) x = g.Cast(x, ElementType::kF32);
  if (normalises_first) x = normalise(x);
  if (random.Chance(0.3)) {
    std::vector<int64_t> order(channels);
    std::iota(order.rbegin(), order.rend(), 0);
    x = g.Gather(x, g.Constant(I64({channels}, order)), 3);
  }
  const auto* mode = random.Pick({"linear", "linear", "cubic", "nearest"});
  Attributes attributes = {{"mode", mode},
                           {"antialias", mode[0] != 'n' && random.Chance(0.3) ? 1 : 0}};
  const Built sizes = g.Constant(I64({4}, {1, channels, random.Int(1, 20), random.Int(1, 50)}));
  x = g.Op("Resize", {g.Transpose(x, {0, 3, 1, 2}), {}, {}, sizes}, attributes);
  x = g.Transpose(g.Cast(x, ElementType::kF32), {0, 2, 3, 1});
  g.Output("y", normalises_first || rounds ? x : normalise(x));
  return g.Build().value();
}

TEST(Frames, AreReadWhereTheyLieAndAgreeWithTheReference) {
  Random random;
  int read_in_place = 0;
  for (int i = 0; i < 100; ++i) {
    const Shape shape = {random.Int(25, 40), random.Int(220, 700)};
    const bool rounds = random.Chance(0.3);
    const Model model = Preprocessor(random, shape[0], shape[1], rounds);
    Tensor x = Tensor::Allocate(ElementType::kU8, shape).value();
    for (uint8_t& level : x.mutable_values<uint8_t>()) level = random.Int(0, 255);
    Session session = Start(model);
    Session oracle = Start(model, {.backend = Backend::kReference});
    const Floats y = RanOn(session, x);
    const Floats expected = RanOn(oracle, x);
    // A level that is halfway between two may go to either.
    ASSERT_TRUE(Close(*session.OutputView(0), *oracle.OutputView(0), 1e-5, {rounds ? 1 : 3e-6}))
        << i;
    const auto others = std::inner_product(y.begin(), y.end(), expected.begin(), size_t{0},
                                           std::plus(), std::not_equal_to());
    EXPECT_TRUE(!rounds || others <= 1 + y.size() / 20) << others;
    read_in_place += session.Profile()->steps[0].kernel == "resize" ? 1 : 0;
  }
  EXPECT_GT(read_in_place, 75);
}

}  // namespace
}  // namespace infer::test
