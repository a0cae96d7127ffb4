// SessionOptions::max_shapes, and sizes that depend on the data but have a bound.

#include <algorithm>
#include <numeric>

#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/sketch.h"

namespace infer::test {
namespace {

Model Parsed(std::string_view text) { return Model::FromBytes(OnnxText(text).bytes).value(); }

// Feeds both, and compares them.
testing::AssertionResult RunsWithoutAllocating(Session& session, Session& oracle,
                                               const std::vector<Tensor>& inputs) {
  int64_t made = 0;
  for (Session* each : {&oracle, &session}) {
    const AllocationCounter allocations;
    absl::Status status;
    for (size_t i = 0; i < inputs.size(); ++i) status.Update(each->Feed(i, inputs[i]));
    if (status.ok()) status = each->Run();
    made = allocations.count();
    if (!status.ok()) return testing::AssertionFailure() << status;
  }
  if (made > 0 && !kSizingAllocates) return testing::AssertionFailure() << made << " allocations";
  for (size_t i = 0; i < session.model().outputs().size(); ++i) {
    // No sum here has terms that add up to more than a few hundred.
    const auto close = Close(*session.OutputView(i), *oracle.OutputView(i), 1e-4, {2e-4});
    if (!close) return close;
  }
  return testing::AssertionSuccess();
}

Session OracleFor(const Model& model) { return Start(model, {.backend = Backend::kReference}); }

TEST(MaxShapes, ServeEveryMixOfOpenDimensions) {
  Random random;
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {kUnknownDim, kUnknownDim, 80});
  const GraphBuilder::Value keys = g.Dense(g.Input("memory", {kUnknownDim, 80}),
                                           g.Constant(random.Uniform({80, 80}, -0.1F, 0.1F)));
  g.Output("y", g.MatMul(g.Softmax(g.MatMul(x, keys, false, true)), keys));
  const Model model = g.Build().value();
  Session oracle = OracleFor(model);
  for (const bool realtime : {true, false}) {
    Session session = Start(model, {.threads = 2,
                                    .realtime = realtime,
                                    .max_shapes = {{"x", {3, 9, 80}}, {"memory", {9, 80}}}});
    for (int i = 0; i < 4 * 10 * 10; i += realtime ? 1 : 7) {
      const std::vector<Tensor> inputs = {random.Uniform({i % 4, i / 4 % 10, 80}),
                                          random.Uniform({i / 40, 80})};
      ASSERT_TRUE(RunsWithoutAllocating(session, oracle, inputs)) << i;
    }
    const absl::Status larger = session.Feed("x", random.Uniform({1, 10, 80}));
    if (realtime) {
      EXPECT_ERROR(larger, "[1,10,80]", "max_shapes");
    } else {
      EXPECT_OK(session.Run());
    }
  }
}

TEST(MaxShapes, ServeImagesOfAnySizeAndBatch) {
  Random random;
  GraphBuilder g;
  const GraphBuilder::Value small =
      g.Call(MakeLayerModel(random, {kUnknownDim, kUnknownDim, kUnknownDim, 3}).value(),
             {g.Input("x", {kUnknownDim, kUnknownDim, kUnknownDim, 3}) * 0.01});
  g.Output("y",
           g.Op("Resize", {small, {}, g.Constant(Floats{1, 2, 2, 1}, {4})}, {{"mode", "linear"}}));
  const Model model = g.Build().value();
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {2, 20, 24, 3}}}});
  for (int i = 0; i < 20; ++i) {
    const Tensor x = random.Uniform({random.Int(0, 2), random.Int(2, 20), random.Int(2, 24), 3});
    ASSERT_TRUE(RunsWithoutAllocating(session, oracle, {x})) << ToString(x.shape());
  }
}

TEST(MaxShapes, PassOverSizesThatTheModelRefusesAndSayWhy) {
  GraphBuilder g;
  g.Output("y", g.ReduceSum(g.Reshape(g.Input("x", {kUnknownDim}), {kUnknownDim, 160}), {1}));
  const Model model = g.Build().value();
  Session oracle = OracleFor(model);
  Random random;
  for (const int64_t most : {16'001, 1'000'000}) {
    Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {most}}}});
    for (const int64_t size : {160, 320, 15'840})
      EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {random.Uniform({size})}));
    ASSERT_OK(session.Feed("x", Floats(777)));
    EXPECT_ERROR(session.Run(), "INVALID_ARGUMENT", "777");
  }
}

TEST(MaxShapes, JoinListedShapesAndAreCheckedAtCreate) {
  const Model model =
      Parsed("in a f32[n]; in b f32[n]; in c f32[?]; s = Add a b; y = Concat s c axis=0; out y;");
  Session session = Start(
      model, {.shapes = {{{"c", {2}}}}, .realtime = true, .max_shapes = {{"a", {5}}, {"b", {5}}}});
  Session oracle = OracleFor(model);
  EXPECT_TRUE(
      RunsWithoutAllocating(session, oracle, {F32({1}, {1}), F32({1}, {2}), F32({2}, {3, 4})}));
  EXPECT_ERROR(session.Feed("c", 1.0F), "'c'", "[1]");

  const auto create = [&](ShapeSet most) {
    return Session::Create(model, {.max_shapes = std::move(most)});
  };
  EXPECT_ERROR(create({{"a", {5}}, {"b", {5}}}), "'c'", "max_shapes");
  EXPECT_ERROR(create({{"a", {5}}, {"b", {6}}, {"c", {1}}}), "disagree");
  EXPECT_ERROR(create({{"a", {5, 5}}}), "takes the shape");
  EXPECT_ERROR(create({{"a", {-1}}}), "negative");
  EXPECT_ERROR(create({{"d", {1}}}), "no input 'd'");
}

TEST(MaxShapes, GiveAFewSizesExactPlansWhereAnOpNeedsThose) {
  const Model model = Parsed("in x f32[?,2,2]; y = Det x; out y;");
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {20, 2, 2}}}});
  EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {Random().Uniform({13, 2, 2})}));
  EXPECT_ERROR(Session::Create(model, {.realtime = true, .max_shapes = {{"x", {999, 2, 2}}}}),
               "Det", "realtime");
  EXPECT_NE(Start(model, {.max_shapes = {{"x", {999, 2, 2}}}}).exact_plan_reason(), "");
}

TEST(MaxShapes, SizeEveryKindOfKernelWithoutAllocating) {
  Random random;
  const auto check = [&](const Model& model, Shape shape, int axis) {
    Session oracle = OracleFor(model);
    Session session = Start(model, {.realtime = true, .max_shapes = {{"x", shape}}});
    for (const int64_t size : {20, 33, 20}) {
      shape[axis] = size;
      EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {random.Uniform(shape)})) << axis;
    }
  };
  check(Parsed("in x f32[?,2]; const w i8[2,2] 1 2 3 4; a = Abs x; q = Cast a to=2;"
               "y = MatMulInteger q w; out y;"),
        {40, 2}, 0);
  check(Parsed("in x f32[1,4,?,2,2]; const p i64[10] 0 0 2 0 0 0 0 0 0 0; y = Pad x p; out y;"),
        {1, 4, 40, 2, 2}, 2);
  for (const std::string repeats : {"1 2 2 1 2", "2 2 2 2 2"}) {
    check(Parsed("in x f32[1,?,2,2,2]; const r i64[5] " + repeats + "; y = Tile x r; out y;"),
          {1, 40, 2, 2, 2}, 1);
  }
  GraphBuilder g;
  g.Output("y", g.Op("Conv", {g.Input("x", {1, 32, kUnknownDim, 18}),
                              g.Constant(random.Uniform({32, 32, 3, 3}, -0.1F, 0.1F))}));
  check(g.Build().value(), {1, 32, 40, 18}, 2);
}

TEST(OpenPlans, OfSmallLayersTakeAWidthThatTheModelLeavesOpen) {
  Random random;
  GraphBuilder g;
  const auto weights = [&](const Shape& shape) { return g.Constant(random.Uniform(shape)); };
  const GraphBuilder::Value x = g.Input("x", {kUnknownDim, 1, kUnknownDim});
  g.Output("cell", g.Op("GRU", {x, weights({1, 6, 5}), weights({1, 6, 2})},
                        {{"hidden_size", 2}, {"linear_before_reset", 1}}));
  g.Output("dense", g.MatMul(g.Op("Tanh", {g.MatMul(x, weights({5, 4}))}), weights({4, 3})));
  const Model model = g.Build().value();
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {30, 1, 5}}}});
  for (const int64_t steps : {3, 5, 20})
    EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {random.Uniform({steps, 1, 5})})) << steps;
}

TEST(MaxShapes, LetFourDimensionsChangeApart) {
  const Model model = Parsed("in x f32[?,?,?,?]; y = Tanh x; out y;");
  Session oracle = OracleFor(model);
  for (const int64_t batch : {1, 8}) {
    Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {batch, 3, 8, 8}}}});
    EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {Random().Uniform({1, 3, 5, 8})}));
  }
}

TEST(MaxShapes, ServeFramesOfAnOpenBatch) {
  const Model model =
      Parsed("in x f32[?,?]; const s i64[3] 0 -1 160; f = Reshape x s; y = Tanh f; out y;");
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {1, 4800}}}});
  EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {Random().Uniform({1, 480})}));
}

TEST(MaxShapes, StartACacheEmptyWhateverItsWindowMaskAndBatch) {
  const std::string ports = "in x f32[b,t]; in past f32[b,p]; const axis i64[1] 1;";
  const std::string window =
      ports +
      "const from i64[1] -40; const to i64[1] 99; all = Concat past x axis=1;"
      "next = Slice all from to axis; y = ReduceMin all axis; out y; out next;";
  const std::string masked = ports +
                             "in mask f32[b,total]; next = Concat past x axis=1; "
                             "both = Concat next mask axis=0; least = ReduceMin both axis;"
                             "y = ReduceMin least; out y; out next;";
  for (const std::string& text : {window, masked}) {
    ShapeSet most = {{"x", {3, 30}}, {"past", {3, 40}}};
    if (text == masked) most.push_back({"mask", {3, 40}});
    Session session =
        Start(Parsed(text), {.carry = {{"next", "past"}}, .realtime = true, .max_shapes = most});
    for (const int64_t batch : {1, 2}) {
      int64_t total = 0;
      for (const int64_t tokens : {7, 1, 11, 13}) {
        total += tokens;
        ASSERT_OK(session.Feed("x", Random().Uniform({batch, tokens}, 1, 2)));
        if (text == masked) {
          ASSERT_OK(session.Feed("mask", Random().Uniform({batch, total}, 1, 2)));
        }
        ASSERT_OK(session.Run());
        EXPECT_EQ(Shape(session.OutputView("next")->shape), (Shape{batch, total}));
        EXPECT_GE(OutputOf(session)[0], 1);
      }
      session.ResetState();
    }
  }
}

TEST(MaxShapes, ServeALoopThatTakesSomeSizesAndSettlesItsShapes) {
  Sketch s;
  const Expr x = s.Input("f32[?]");
  const Exprs last = Sketch::Loop(IntConstant(s.builder(), 300), {x, x}, [](const Exprs& carried) {
    const Expr pairs = Reshape(carried[0], Shape{-1, 2});
    return Exprs{Unary(op::UnaryKind::kCos, carried[0]),
                 Reduce(op::ReduceKind::kSum, pairs, {1}, false)};
  });
  const Model model = s.Build({last[1]}).value();
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {8}}}});
  for (const int64_t size : {8, 2, 6})
    EXPECT_TRUE(RunsWithoutAllocating(session, oracle, {Random().Uniform({size})}));
  ASSERT_OK(session.Feed("x", Floats(7)));
  EXPECT_ERROR(session.Run(), "7");
}

TEST(BoundedResults, ArePreparedByReplace) {
  const Model model = Parsed("in x f32[2,50]; in k i64[1]; y,where = TopK x k; out y;");
  const std::vector<Tensor> inputs = {Random().Uniform({2, 50}), I64({1}, {5})};
  Session oracle = OracleFor(model);
  Session session = Start(model, {});
  ASSERT_OK(session.Feed(0, inputs[0]));
  ASSERT_OK(session.Feed(1, inputs[1]));
  ASSERT_OK(session.Run());
  ASSERT_OK(session.Replace(model));
  EXPECT_TRUE(RunsWithoutAllocating(session, oracle, inputs));
}

TEST(BoundedResults, OfNonZeroAndTopKRunUnderRealtime) {
  const Model model = Parsed(
      "in x f32[?]; in k i64[1]; const half f32[] 0.5; big = Greater x half; at = NonZero big;"
      "y = Gather x at; top,where = TopK x k; out y; out top; out where;");
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {30}}}});
  Random random;
  for (int i = 0; i < 200; ++i) {
    const int64_t size = random.Int(0, 30);
    const auto low = random.Pick({0.6F, 0.0F, -5.0F});
    ASSERT_TRUE(RunsWithoutAllocating(
        session, oracle, {random.Uniform({size}, low, 1), I64({1}, {random.Int(0, size)})}));
  }
  ASSERT_OK(session.Feed("k", int64_t{31}));
  EXPECT_ERROR(session.Run(), "31");
}

TEST(BoundedResults, OfSuppressionRunUnderRealtime) {
  const Model model = Parsed(
      "in boxes f32[1,300,4]; in scores f32[1,3,300]; in least f32[1]; const most i64[1] 100;"
      "const overlap f32[1] 0.5; const column i64[] 2; const zero i64[1] 0; const ten i64[1] 10;"
      "found = NonMaxSuppression boxes scores most overlap least; at = Gather found column axis=1;"
      "best = Slice at zero ten; y = Gather boxes best axis=1; out found; out y;");
  Session oracle = OracleFor(model);
  Session session = Start(model, {.realtime = true});
  Random random;
  for (const double least : {2.0, 0.998, 0.99, 0.9, -1.0}) {
    EXPECT_TRUE(RunsWithoutAllocating(
        session, oracle,
        {random.Uniform({1, 300, 4}), random.Uniform({1, 3, 300}), F32({1}, {least})}));
  }
}

TEST(OneBuffer, MayBeBothInputAndOutput) {
  const Model model = Parsed(
      "in x f32[?]; in at i64[1]; const from i64[1] -1; const to i64[1] -99; const axis i64[1] 0;"
      "y = Slice x from to axis from; z = Gather y at; out y; out z;");
  Session session = Start(model, {.realtime = true, .max_shapes = {{"x", {8}}}});
  Floats memory = {1, 2, 3, 4, 5, 6};
  const std::span all(memory);
  const AllocationCounter allocations;
  const bool ok = session.Feed("at", int64_t{0}).ok() && session.Bind("x", all).ok() &&
                  session.Bind("y", all).ok() && session.Run().ok() &&
                  session.Bind("x", all.subspan(1, 3)).ok() && session.Run(2).ok();
  EXPECT_TRUE(kSizingAllocates || allocations.count() == 0);
  EXPECT_TRUE(ok);
  EXPECT_EQ(memory, (Floats{3, 4, 5, 3, 2, 1}));
  ASSERT_OK(session.Feed("at", int64_t{9}));
  EXPECT_ERROR(session.Run(), "9");
  EXPECT_EQ(Floats(&memory[1], &memory[4]), (Floats{4, 5, 3})) << "a failure changes no input";
}

}  // namespace
}  // namespace infer::test
