#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "infer/infer.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// A dense layer with its activation, then a softmax, which nothing joins to it.
absl::StatusOr<Session> MakeProfiledSession() {
  Random random;
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {kUnknownDim, 30});
  g.Output("y", g.Softmax(g.Relu(g.Dense(x, g.Constant(random.Uniform({30, 20}))))));
  INFER_ASSIGN_OR_RETURN(const Model model, g.Build());
  return Session::Create(model, {.backend = Backend::kNative});
}

TEST(Profile, DescribesAndTimesEachStep) {
  ASSERT_OK_AND_ASSIGN(Session session, MakeProfiledSession());
  ASSERT_OK(session.Input<float>("x", {4, 30}));
  ASSERT_OK_AND_ASSIGN(const Profile profile, session.Profile(3));
  EXPECT_EQ(profile.runs, 3);
  ASSERT_EQ(profile.steps.size(), 2);
  const StepProfile& dense = profile.steps[0];
  ASSERT_GE(dense.nodes.size(), 2);
  EXPECT_NE(dense.nodes[0], dense.nodes[1]);
  EXPECT_FALSE(dense.kernel.empty());
  EXPECT_EQ(dense.output_shape, "[4,20]");
  EXPECT_EQ(dense.calls, 3);
  EXPECT_EQ(dense.flops, 2 * 4 * 30 * 20);
  EXPECT_DOUBLE_EQ(dense.gflops_per_second, 3 * dense.flops / dense.seconds / 1e9);
  EXPECT_DOUBLE_EQ(dense.share + profile.steps[1].share, 1);

  ASSERT_EQ(profile.events.size(), 6);
  double end = 0;
  double dense_seconds = 0;
  for (int i = 0; i < 6; ++i) {
    const ProfileEvent& event = profile.events[i];
    EXPECT_EQ(event.step, i % 2);
    EXPECT_GE(event.start_seconds, end - 1e-12);
    end = event.start_seconds + event.seconds;
    if (event.step == 0) dense_seconds += event.seconds;
  }
  EXPECT_DOUBLE_EQ(dense_seconds, dense.seconds);
}

TEST(Profile, LeavesOutputsAndCountsOnlyItsOwnRuns) {
  ASSERT_OK_AND_ASSIGN(Session session, MakeProfiledSession());
  EXPECT_ERROR(session.Profile(), "'x'");
  ASSERT_OK(session.Feed("x", std::vector<float>(30)));
  EXPECT_ERROR(session.Profile(0), "INVALID_ARGUMENT");
  ASSERT_OK(session.Profile(2));
  EXPECT_FLOAT_EQ(session.Output<float>("y").value()[0], 1.0F / 20);
  ASSERT_OK(session.Run());
  EXPECT_EQ(session.Profile().value().events.size(), 2);
}

TEST(Profile, BecomesATraceOfCompleteEventsInMicroseconds) {
  const Profile profile = {.steps = {{.nodes = {"a\"\\\n", "b\xff"},
                                      .kernel = "conv",
                                      .backend = Backend::kOneDnn,
                                      .output_shape = "[1,2]"}},
                           .events = {{0, 0.5, 2e-6}, {7, 1, 1}}};
  const nlohmann::json events = nlohmann::json::parse(ToTraceJson(profile)).at("traceEvents");
  EXPECT_EQ(events, nlohmann::json::parse(R"([{
    "ph": "X", "pid": 1, "tid": 1, "ts": 500000, "dur": 2, "name": "conv", "cat": "onednn",
    "args": {"nodes": "a\"\\\n, b\u00ff", "output": "[1,2]"}}])"));
  EXPECT_TRUE(nlohmann::json::parse(ToTraceJson({})).at("traceEvents").empty());
}

}  // namespace
}  // namespace infer::test
