#include <gtest/gtest.h>
#include <malloc.h>

#include <vector>

#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// For an input of ones it gives 4 * batch * tokens.
constexpr std::string_view kAnyLength = R"(in x f32[batch,tokens,2]; const w f32[2,2] 1;
  const rows i64[2] -1 2; a = Reshape x rows; b = MatMul a w; s = Shape x; c = Reshape b s;
  y = ReduceSum c keepdims=0; out y)";

bool SumsOnes(Session& session, int64_t batch, int64_t tokens) {
  const absl::StatusOr<std::span<float>> x = session.Input<float>("x", {batch, tokens, 2});
  if (x.ok()) std::ranges::fill(*x, 1.0F);
  return x.ok() && session.Run().ok() &&
         session.Output<float>("y")->front() == static_cast<float>(4 * batch * tokens);
}

TEST(ChangingShapes, MemoryIsFlatOverTenThousandShapes) {
  ASSERT_OK_AND_ASSIGN(Session session, OnnxText(kAnyLength).Start({.threads = 1}));
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  size_t settled = 0;
  ASSERT_TRUE(SumsOnes(session, 100, 100));
  for (int64_t i = 0; i < 10'000; ++i) {
    const int64_t scattered = i * 7919 % 10'000;
    ASSERT_TRUE(SumsOnes(session, 1 + scattered / 100, 1 + scattered % 100)) << scattered;
    if (i == 1000) settled = heap_bytes();
  }
  if (settled == 0) GTEST_SKIP() << "a sanitizer's allocator keeps no statistics";
  EXPECT_LT(heap_bytes(), settled + (128 << 10));
}

TEST(ChangingShapes, NamedShapesAreNeverEvicted) {
  ASSERT_OK_AND_ASSIGN(Session session,
                       OnnxText(kAnyLength).Start({.threads = 1, .shapes = {{{"x", {2, 3, 2}}}}}));
  for (int64_t tokens = 1; tokens < 300; ++tokens) ASSERT_TRUE(SumsOnes(session, 1, tokens));
  const AllocationCounter allocations;
  EXPECT_TRUE(SumsOnes(session, 2, 3));
  EXPECT_EQ(allocations.count(), 0);
}

TEST(ChangingShapes, RealtimeHoldsForTheNamedShapesAndRefusesOthers) {
  const OnnxText text(kAnyLength);
  EXPECT_ERROR(text.Start({.realtime = true}), "'x'", "SessionOptions::shapes");
  ASSERT_OK_AND_ASSIGN(
      Session session,
      text.Start({.shapes = {{{"x", {1, 16, 2}}}, {{"x", {9, 128, 2}}}}, .realtime = true}));
  const AllocationCounter allocations;
  EXPECT_TRUE(SumsOnes(session, 1, 16) && SumsOnes(session, 9, 128) && SumsOnes(session, 1, 16));
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_ERROR(session.Input<float>("x", {1, 17, 2}), "[1,17,2]", "realtime");
  EXPECT_TRUE(SumsOnes(session, 9, 128));
}

TEST(ChangingShapes, SizesMayFollowTheData) {
  const OnnxText text(R"(in x f32[3]; const zero f32[] 0; keep = Greater x zero;
                         some = Compress x keep; y = Neg some; out y)");
  EXPECT_OK(text.Start({.realtime = true}));
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  const std::vector<double> cases[][2] = {
      {{1, 2, 3}, {-1, -2, -3}}, {{0, 0, 0}, {}}, {{4, 0, 5}, {-4, -5}}, {{0, 6, 7}, {-6, -7}}};
  for (const auto& [x, y] : cases) {
    ASSERT_OK(session.Feed("x", F32({3}, x)));
    ASSERT_OK(session.Run());
    EXPECT_EQ(ValuesOf(*session.OutputView("y")), y);
  }
}

}  // namespace
}  // namespace infer::test
