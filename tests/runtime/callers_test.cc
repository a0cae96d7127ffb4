#include <ctime>
#include <thread>

#include "platform/thread_pool.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

using std::chrono::milliseconds;

TEST(ManyCallers, GetTheBitsOfASingleOneWhateverTheirThreads) {
  const Network network;
  Session single = Start(network.model, {.threads = 1});
  const Floats expected = RanOn(single, network.x);
  std::vector<std::jthread> callers;
  for (const int threads : {0, 1, 2, 3, 16, 0, 2, 2}) {
    callers.emplace_back([&, threads] {
      for (int life = 0; life < 2; ++life) {
        Session session = Start(network.model, {.threads = threads});
        for (int run = 0; run < 2; ++run) EXPECT_EQ(RanOn(session, network.x), expected);
      }
    });
  }
}

TEST(ManyCallers, SeeTheErrorOfTheFirstBadElement) {
  Session session = Start(Lookup("i64[?]"), {.threads = 2});
  std::vector<int64_t> indices(200'000);
  indices[10'000] = 77;
  indices[110'000] = 88;
  ASSERT_OK(session.Feed("x", indices));
  for (int run = 0; run < 5; ++run) EXPECT_ERROR(session.Run(), "77");
}

TEST(IdleSessions, UseNoCpu) {
  const Network network;
  Session session = Start(network.model, {.threads = 2});
  RanOn(session, network.x);
  ASSERT_TRUE(Eventually([] { return ThreadPool::Get().awake() == 0; }));
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(milliseconds(300));
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 200);
}

// Stops the Run in both ways. A session that cannot be stopped fails by the test's timeout.
void ExpectToBeStopped(Session& session, int64_t repeat = 1) {
  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); session.Cancel()) std::this_thread::sleep_for(milliseconds(5));
    });
    EXPECT_ERROR(session.Run(repeat), "CANCELLED");
  }
  EXPECT_ERROR(session.Output<float>(0), "FAILED_PRECONDITION");
  const auto deadline = std::chrono::steady_clock::now() + milliseconds(5);
  EXPECT_ERROR(session.Run({repeat, deadline}), "DEADLINE_EXCEEDED");
  EXPECT_GE(std::chrono::steady_clock::now(), deadline);
}

TEST(CancelAndDeadlines, StopAnEndlessLoopAndLeaveTheSessionUsable) {
  Session session = Start(Counter());
  ASSERT_OK(session.Feed("x", 1.0F));
  ASSERT_OK(session.Feed("x1", kEndless));
  ExpectToBeStopped(session);
  ASSERT_OK(session.Feed("x1", int64_t{3}));
  session.Cancel();  // With no Run in progress it does nothing.
  EXPECT_EQ(Ran(session), Floats{4});
  ExpectToBeStopped(session, kEndless);
  EXPECT_OK(session.Run({.deadline = std::chrono::steady_clock::time_point::max()}));
}

TEST(CancelAndDeadlines, StopInsideOneLongStep) {
  GraphBuilder g;
  const GraphBuilder::Sliding sliding = {.layout = GraphBuilder::Layout::kChannelsLast};
  g.Output("y",
           g.Conv(g.Input("x", {1, 400, 400, 16}), g.Input("w", {60, 60, 16, 16}), {}, sliding));
  const Model model = g.Build().value();
  for (const int threads : {1, 2}) {
    Session session = Start(model, {.threads = threads});
    ASSERT_TRUE(session.Input<float>("x").ok() && session.Input<float>("w").ok());
    ExpectToBeStopped(session);
  }
}

}  // namespace
}  // namespace infer::test
