#include "ops/reduction/selection.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"

namespace infer::test {
namespace {

Exprs Unchanged(const Exprs& values) { return values; }
Exprs Repeated(const Exprs& values) { return {Concat({values[0], values[0]}, 0)}; }

TEST(If, OnDataTakesEitherBranchWithoutAllocating) {
  Sketch s;
  const Expr x = s.Input("f32[2]");
  const Expr chosen = Sketch::If(s.Input("bool[]"), {x}, Unchanged, Repeated)[0];
  Session session = Start(s.Build({chosen + 1, chosen}).value(), {.realtime = true});
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  for (const bool condition : {true, false, true}) {
    const AllocationCounter allocations;
    const bool ok = session.Feed("x1", condition).ok() && session.Run().ok();
    EXPECT_EQ(allocations.count(), 0);
    ASSERT_TRUE(ok);
    EXPECT_EQ(OutputOf(session), (condition ? Floats{2, 3} : Floats{2, 3, 2, 3}));
    EXPECT_EQ(OutputOf(session, 1), (condition ? Floats{1, 2} : Floats{1, 2, 1, 2}));
  }
}

TEST(If, OnShapesFailsOnlyTheRunsThatTakeABranchThatDoesNotFit) {
  Sketch s;
  const Expr x = s.Input("f32[?]");
  const Expr small = Binary(op::BinaryKind::kLess, DimOf(x, 0), s.Integers({3}));
  const auto pairs = [](const Exprs& v) { return Exprs{Reshape(v[0], {-1, 2})}; };
  Session session = Start(s.Build(Sketch::If(small, {x}, Repeated, pairs)).value());
  EXPECT_EQ(RanOn(session, F32({1}, {5})), (Floats{5, 5}));
  ASSERT_OK(session.Feed("x", Floats(3)));
  EXPECT_ERROR(session.Run(), "INVALID_ARGUMENT");
  EXPECT_EQ(RanOn(session, F32({4}, {1, 2, 3, 4})), (Floats{1, 2, 3, 4}));
  EXPECT_EQ(OutputShapeOf(session), (Shape{2, 2}));
}

Model Fibonacci(bool fixed_trips) {
  Sketch s;
  const Expr trips = fixed_trips ? s.Constant("i64[] 5") : s.Input("i64[]");
  const Exprs start = {s.Constant("f32[1] 0"), s.Constant("f32[1] 1")};
  const auto body = [](const Exprs& v) { return Exprs{v[1], v[0] + v[1], v[1]}; };
  return s.Build(Sketch::Loop(trips, start, body)).value();
}

TEST(Loop, CarriesValuesAndStacksRows) {
  Session session = Start(Fibonacci(false));
  EXPECT_EQ(RanOn(session, I64({}, {6})), Floats{8});
  EXPECT_EQ(OutputOf(session, 2), (Floats{1, 1, 2, 3, 5, 8}));
  EXPECT_EQ(RanOn(session, I64({}, {-1})), Floats{0});
  EXPECT_EQ(OutputShapeOf(session, 2), (Shape{0, 1}));
}

TEST(Loop, IsRealtimeOnlyIfTheSizeOfItsResultIsKnown) {
  EXPECT_ERROR(Session::Create(Fibonacci(false), {.realtime = true}), "Loop",
               "depends on the data");
  Session session = Start(Fibonacci(true), {.realtime = true});
  const AllocationCounter allocations;
  const bool ok = session.Run().ok();
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_TRUE(ok);
  EXPECT_EQ(OutputOf(session, 2), (Floats{1, 1, 2, 3, 5}));
}

TEST(Loop, ThatGrowsWithoutEndMeetsTheMemoryLimit) {
  Sketch s({.max_memory_bytes = 1 << 20});
  const Expr trips = s.Input("i64[]");
  Session session = Start(s.Build(Sketch::Loop(trips, {s.Input("f32[?]")}, Repeated)).value());
  ASSERT_OK(session.Feed("x1", 1.0F));
  ASSERT_OK(session.Feed("x", kEndless));
  EXPECT_ERROR(session.Run(), "RESOURCE_EXHAUSTED", "max_memory_bytes");
  EXPECT_EQ(RanOn(session, I64({}, {2})), Floats(4, 1));
}

TEST(Segments, ArePreparedWhenTheDataGivesTheirShapes) {
  Sketch s;
  const Expr x = s.Input("f32[4]");
  s.builder().SetSource("the filter");
  const Exprs found = EmitAll(s.builder(), op::NonZero{}, {x});
  const Expr kept = Gather(x, Slice(found[0], 0, s.Integers({0}), found[1]));
  const Model model = s.Build({kept + kept}).value();
  Session session = Start(model);
  EXPECT_EQ(RanOn(session, F32({4}, {0, 1, 0, 2})), (Floats{2, 4}));
  EXPECT_EQ(RanOn(session, F32({4}, {0, 0, 0, 0})), Floats());
  EXPECT_EQ(RanOn(session, F32({4}, {3, 1, 4, 0})), (Floats{6, 2, 8}));
}

TEST(Segments, WhoseSizesHaveNoBoundAreRefusedUnderRealtime) {
  Sketch s;
  s.builder().SetSource("the spread");
  const Model model = s.Build({Expand(s.Input("f32[1]"), s.Input("i64[1]"))}).value();
  EXPECT_ERROR(Session::Create(model, {.realtime = true}), "the spread", "depends on the data");
}

}  // namespace
}  // namespace infer::test
