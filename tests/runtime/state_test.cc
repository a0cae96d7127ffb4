// SessionOptions::carry, and runs that repeat.

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Adds `step` to its state, and fails once the sum is no index into five values.
absl::StatusOr<Session> StartCounter(bool realtime = false) {
  return OnnxText(R"(in step i64[]; in sum i64[1]; const table f32[5] 10..; next = Add sum step;
                     y = Gather table next; out next; out y)")
      .Start({.carry = {{"next", "sum"}}, .realtime = realtime});
}

int64_t SumAfter(Session& session, int64_t step, int64_t repeat = 1) {
  const bool ran = session.Feed("step", step).ok() && session.Run(repeat).ok();
  return ran ? session.Output<int64_t>("next")->front() : -1;
}

TEST(State, StartsAtZeroAndIsOverwrittenOrReset) {
  ASSERT_OK_AND_ASSIGN(Session session, StartCounter());
  EXPECT_EQ(SumAfter(session, 1), 1);
  EXPECT_EQ(SumAfter(session, 2), 3);
  ASSERT_OK(session.Feed("sum", int64_t{1}));
  EXPECT_EQ(session.Output<int64_t>("next")->front(), 3) << "an output lasts until the next Run";
  EXPECT_EQ(SumAfter(session, 1), 2);
  ++session.Input<int64_t>("sum")->front();
  EXPECT_EQ(SumAfter(session, 1), 4);
  session.ResetState();
  EXPECT_EQ(SumAfter(session, 1), 1);
}

TEST(State, RepeatsAndSurvivesAFailedRun) {
  ASSERT_OK_AND_ASSIGN(Session session, StartCounter());
  EXPECT_EQ(SumAfter(session, 1, 2), 2);
  EXPECT_EQ(SumAfter(session, 9), -1);
  EXPECT_EQ(SumAfter(session, 0), 2);
  EXPECT_EQ(SumAfter(session, 1, 100), -1);
  EXPECT_EQ(SumAfter(session, 0), 4) << "as the repeat that failed found it";
  EXPECT_ERROR(session.Run(0), "repeat is 0");
}

TEST(State, PassesBetweenTwoBuffersWithoutAllocating) {
  ASSERT_OK_AND_ASSIGN(Session session, StartCounter(/*realtime=*/true));
  const void* places[4] = {};
  const AllocationCounter allocations;
  for (const void*& place : places) {
    if (SumAfter(session, 1) > 0) place = session.Output<int64_t>("next")->data();
  }
  session.ResetState();
  EXPECT_EQ(SumAfter(session, 1, 3), 3);
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_TRUE(places[0] != places[1] && places[0] == places[2] && places[1] == places[3]);
}

TEST(State, TwoStatesMayChangePlaces) {
  const OnnxText text("in a i64[]; in b i64[]; p = Identity b; q = Add a b; out p; out q");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start({.carry = {{"p", "a"}, {"q", "b"}}}));
  ASSERT_OK(session.Feed("b", int64_t{1}));
  ASSERT_OK(session.Run(10));
  EXPECT_EQ(session.Output<int64_t>("p")->front(), 55);
}

TEST(State, MayGrowLikeAnAttentionCache) {
  const OnnxText text("in x f32[1]; in past f32[n]; all = Concat past x axis=0; out all");
  ASSERT_OK_AND_ASSIGN(Session session,
                       text.Start({.shapes = {{{"past", {0}}}}, .carry = {{"all", "past"}}}));
  std::vector<double> fed;
  while (fed.size() < 40) {
    ASSERT_OK(session.Feed("x", static_cast<float>(fed.emplace_back(fed.size()))));
    ASSERT_OK(session.Run());
    ASSERT_EQ(ValuesOf(*session.OutputView("all")), fed);
  }
}

TEST(State, RefusesPairsThatCannotBeCarried) {
  const OnnxText text("in x f32[1]; y = Concat x x axis=0; i = Cast x to=7; out y; out i");
  EXPECT_ERROR(text.Start({.carry = {{"z", "x"}}}), "no output 'z'");
  EXPECT_ERROR(text.Start({.carry = {{"i", "x"}}}), "i64", "f32");
  EXPECT_ERROR(text.Start({.carry = {{"y", "x"}, {"y", "x"}}}), "twice");
  absl::StatusOr<Session> session = text.Start({.carry = {{"y", "x"}}});
  EXPECT_ERROR(session.ok() ? session->Run() : session.status(), "cannot carry output 'y'", "[2]");
}

}  // namespace
}  // namespace infer::test
