#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"

namespace infer::test {
namespace {

// Two layers with every weight `level`, and a count of the runs. Ones give 64 * level * level.
Model Policy(float level, const Shape& shape = {1, 8}) {
  GraphBuilder g;
  const GraphBuilder::Value weights = g.Constant(Floats(64, level), {8, 8});
  g.Output("y", g.Dense(g.Relu(g.Dense(g.Input("x", shape), weights)), weights));
  g.Output("next", g.Input("count", {1}) + 1);
  return g.Build().value();
}

TEST(Replace, AThousandTimesInARunningLoopTouchesNoHeapThereAndMixesNoModels) {
  constexpr int kTimes = 1000;
  for (const bool realtime : {true, false}) {
    Session session =
        Start(Policy(0), {.threads = 1, .carry = {{"next", "count"}}, .realtime = realtime});
    const std::span<float> x = session.Input<float>("x").value();
    std::ranges::fill(x, 1);
    Floats y(8);
    ASSERT_OK(session.Bind("y", y));
    std::atomic<int> level_in_use = 0;
    const std::jthread trainer([&](const std::stop_token& stop) {
      for (int i = 1; i <= kTimes; ++i) {
        EXPECT_OK(session.Replace(Policy(static_cast<float>(i % 64))));
        while (level_in_use != i % 64 && !stop.stop_requested()) std::this_thread::yield();
      }
    });
    const int64_t heap_calls = HeapCallsOfThisThread();
    int changes = 0;
    int64_t runs = 0;
    bool right = true;
    while (right && changes < kTimes) {
      right =
          session.Run().ok() && (*session.Output<float>("next"))[0] == static_cast<float>(++runs);
      const auto is_of = [&](int level) { return std::ranges::count(y, 64 * level * level) == 8; };
      if (is_of((changes + 1) % 64)) level_in_use = ++changes % 64;
      right &= is_of(changes % 64);
      if (runs == 1 << 20) {
        session.ResetState();
        runs = 0;
      }
      std::this_thread::yield();
    }
    EXPECT_EQ(HeapCallsOfThisThread(), heap_calls);
    EXPECT_TRUE(right) << "after " << changes;
    EXPECT_EQ(session.Input<float>("x")->data(), x.data());
  }
}

TEST(Replace, PreparesTheShapesThatRunsHaveMet) {
  Session session = Start(Policy(1, {kUnknownDim, 8}), {.threads = 1});
  ASSERT_OK(session.Feed("count", 0.0F));
  const Floats ones(8 * 300, 1);
  const auto run = [&](size_t rows) {
    return session.Feed("x", std::span(ones).first(8 * rows)).ok() && session.Run().ok();
  };
  ASSERT_TRUE(run(3) && run(300) && run(1));
  ASSERT_OK(session.Replace(Policy(2, {kUnknownDim, 8})));
  EXPECT_EQ(OutputOf(session), Floats(8, 64)) << "the results last until the next Run";
  const int64_t heap_calls = HeapCallsOfThisThread();
  const bool ok = run(1) && run(300) && run(3);
  EXPECT_TRUE(kSizingAllocates || HeapCallsOfThisThread() == heap_calls);
  EXPECT_TRUE(ok);
  EXPECT_EQ(OutputOf(session), Floats(24, 256));
}

TEST(Replace, RefusesOtherPortsAndWhatTheOptionsRuleOut) {
  Session session = Start(Doubler("f32[2]"), {.realtime = true});
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  EXPECT_ERROR(session.Replace(Doubler("f32[3]")), "input 0", "f32[3]", "f32[2]");
  EXPECT_ERROR(session.Replace(Doubler("i32[2]")), "i32[2]");
  EXPECT_ERROR(session.Replace(Policy(1)), "same ports");
  Sketch s;
  const Expr x = s.Input("f32[2]");
  EXPECT_ERROR(session.Replace(s.Build({x, x}).value()), "output 1", "missing");
  GraphBuilder g;
  const GraphBuilder::Value input = g.Input("x", {2});
  g.Output("y", input + g.ReduceSum(g.Op("ConstantOfShape", {g.Cast(input, ElementType::kI64)})));
  EXPECT_ERROR(session.Replace(g.Build().value()), "realtime", "ConstantOfShape");
  EXPECT_EQ(Ran(session), (Floats{2, 4}));
}

TEST(Replace, LetsTheLatestWinAndFreesTheOthers) {
  Session session = Start(Policy(1));
  ASSERT_OK(session.Feed("count", 0.0F));
  ASSERT_OK(session.Feed("x", Floats(8, 1)));
  const Model last = Policy(3);
  ASSERT_OK(session.Replace(Policy(2)));
  ASSERT_OK(session.Replace(last));
  EXPECT_EQ(Ran(session), Floats(8, 576));
  EXPECT_EQ(session.model().inputs().data(), last.inputs().data());
}

// The last three of the state and x. Behind an Abs, the state no longer slides.
Model History(bool slides, float gain) {
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {1, 2, 1});
  const GraphBuilder::Value next =
      g.Slice(g.Concat({g.Input("state", {1, 2, 3}), x}, 2), 2, -3, 99);
  g.Output("y", next * gain);
  g.Output("next", slides ? next : g.Abs(next));
  return g.Build().value();
}

TEST(Replace, KeepsStateWhetherOrNotEitherModelSlidesIt) {
  Session session = Start(History(true, 1), {.carry = {{"next", "state"}}, .realtime = true});
  float step = 0;
  for (const bool slides : {true, true, true, false, false, true, true}) {
    ++step;
    ASSERT_OK(session.Replace(History(slides, step)));
    const float x[] = {step, 10 * step};
    const int64_t heap_calls = HeapCallsOfThisThread();
    const bool ok = session.Feed("x", x).ok() && session.Run().ok();
    EXPECT_EQ(HeapCallsOfThisThread(), heap_calls);
    ASSERT_TRUE(ok);
    const float oldest = std::max(step - 2, 0.0F);
    EXPECT_EQ(OutputOf(session, "next"),
              (Floats{oldest, step - 1, step, 10 * oldest, 10 * step - 10, 10 * step}));
    EXPECT_EQ(OutputOf(session)[2], step * step);
  }
}

TEST(Replace, ContinuesRandomSequences) {
  const auto noise = [] {
    GraphBuilder g;
    g.Output("y", g.RandomUniform({4}, 5));
    return g.Build().value();
  };
  Session kept = Start(noise());
  Session replaced = Start(noise());
  EXPECT_EQ(Ran(replaced), Ran(kept));
  ASSERT_OK(replaced.Replace(noise()));
  EXPECT_EQ(Ran(replaced), Ran(kept));
}

}  // namespace
}  // namespace infer::test
