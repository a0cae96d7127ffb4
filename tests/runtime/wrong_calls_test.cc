#include <gtest/gtest.h>

#include <vector>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(WrongCalls, NameTheCauseAndLeaveTheSessionWorking) {
  const OnnxText text("in x f32[n,2]; in at i64[n]; y = Gather x at; out y");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  const std::vector<float> four = {1, 2, 3, 4};
  EXPECT_ERROR(session.Output<float>("y"), "no Run");
  ASSERT_OK(session.Feed("x", four));
  EXPECT_ERROR(session.Run(), "'at' has no value");

  EXPECT_ERROR(session.Feed("z", four), "NOT_FOUND", "no input 'z'", "'x', 'at'");
  EXPECT_ERROR(session.Feed(2, four), "no input 2");
  EXPECT_ERROR(session.Feed("x", std::vector<double>(4)), "'x' is f32, not f64");
  EXPECT_ERROR(session.Feed("x", std::vector<float>(3)), "a multiple of 2 elements, not 3");
  EXPECT_ERROR(session.Feed("x", four, {1, 4}), "[?,2], not [1,4]");
  EXPECT_ERROR(session.Feed("x", four, {3, 2}), "takes 6 elements, not 4");

  ASSERT_OK(session.Feed("at", int64_t{0}));
  EXPECT_ERROR(session.Run(), "disagree on the dimension 'n'");
  ASSERT_OK(session.Feed("at", std::vector<int64_t>{0, 7}));
  EXPECT_ERROR(session.Run(), "Gather 'y'", "7");
  EXPECT_ERROR(session.Output<float>("y"), "the last one failed");

  ASSERT_OK(session.Feed("at", std::vector<int64_t>{1, 0}));
  ASSERT_OK(session.Run());
  EXPECT_ERROR(session.Output<int32_t>("y"), "'y' is f32, not i32");
  EXPECT_EQ(ValuesOf(*session.OutputView("y")), (std::vector<double>{3, 4, 1, 2}));
}

TEST(WrongCalls, ShapesThatANodeCannotTakeNameIt) {
  const OnnxText text("in x f32[?]; const w f32[2] 1; y = Add x w; out y");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  ASSERT_OK(session.Feed("x", std::vector<float>(3)));
  EXPECT_ERROR(session.Run(), "Add 'y'", "[3]", "[2]");
  ASSERT_OK(session.Feed("x", std::vector<float>(2)));
  EXPECT_OK(session.Run());
}

}  // namespace
}  // namespace infer::test
