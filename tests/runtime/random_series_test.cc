#include "ops/elementwise/random.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"

namespace infer::test {
namespace {

Expr NoiseLike(Expr x, uint64_t seed) {
  return Emit(x.builder(), op::Random{.seed = seed}, {ShapeOf(x)});
}

Model Noise() {
  Sketch s;
  const Expr x = s.Input("f32[?]");
  return s.Build({NoiseLike(x, 7), NoiseLike(x, 7), NoiseLike(x, 8)}).value();
}

Floats FirstDraws(int64_t count) {
  Session session = Start(Noise());
  return RanOn(session, F32({count}, std::vector<double>(count)));
}

TEST(RandomSeries, GoesOnAcrossShapesWithoutAllocating) {
  Session session =
      Start(Noise(), {.shapes = {{{"x", {1}}}, {{"x", {2}}}, {{"x", {3}}}}, .realtime = true});
  Floats drawn;
  for (const size_t count : {2, 3, 1, 2}) {
    ASSERT_OK(session.Feed("x", Floats(count)));
    const AllocationCounter allocations;
    const bool ok = session.Run().ok();
    EXPECT_EQ(allocations.count(), 0);
    ASSERT_TRUE(ok);
    std::ranges::copy(OutputOf(session), std::back_inserter(drawn));
  }
  EXPECT_EQ(drawn, FirstDraws(8));
}

TEST(RandomSeries, BelongsToOneNodeInOneSession) {
  const Model model = Noise();
  Session first = Start(model);
  Session second = Start(model);
  const Tensor x = F32({2}, {0, 0});
  const Floats drawn = RanOn(first, x);
  EXPECT_EQ(OutputOf(first, 1), drawn);
  EXPECT_NE(OutputOf(first, 2), drawn);
  EXPECT_EQ(RanOn(second, x), drawn);
  Session seeded = Start(model, {.seed = 1});
  EXPECT_NE(RanOn(seeded, x), drawn);
  EXPECT_NE(OutputOf(seeded), OutputOf(first, 2));
}

// There are more trips than the plans that a segment keeps.
TEST(RandomSeries, GoesOnThroughTheTripsOfALoopWhoseTensorGrows) {
  Sketch s;
  const auto append = [](const Exprs& v) {
    Builder& builder = v[0].builder();
    return Exprs{
        Concat({v[0], Emit(builder, op::Random{.seed = 7}, {IntsConstant(builder, {1})})}, 0)};
  };
  const Expr start = s.Input("f32[?]");
  Session session = Start(s.Build(Sketch::Loop(s.Constant("i64[] 300"), {start}, append)).value());
  EXPECT_EQ(RanOn(session, F32({0}, {})), FirstDraws(300));
}

}  // namespace
}  // namespace infer::test
