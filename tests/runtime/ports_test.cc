#include <array>

#include "tests/runtime/sample_models.h"
#include "tests/support/guarded_buffer.h"

namespace infer::test {
namespace {

TEST(Feed, CopiesAnyContiguousRangeOrAScalarByNameOrIndex) {
  Session session = Start(Doubler("f32[?]"));
  Floats vector = {1, 2};
  ASSERT_OK(session.Feed("x", vector));
  vector[0] = 9;
  EXPECT_EQ(Ran(session), (Floats{2, 4}));
  EXPECT_EQ(Ran(session, "y"), (Floats{2, 4}));
  ASSERT_OK(session.Feed(0, std::array{3.0F}));
  EXPECT_EQ(Ran(session), Floats{6});
  ASSERT_OK(session.Feed(std::string("x"), std::span<const float>(vector)));
  EXPECT_EQ(Ran(session), (Floats{18, 4}));
  const float plain[] = {1, 2, 3};
  ASSERT_OK(session.Feed(std::string_view("xyz", 1), plain, {std::size(plain)}));
  EXPECT_EQ(Ran(session), (Floats{2, 4, 6}));
  ASSERT_OK(session.Feed(size_t{0}, 4.0F));
  EXPECT_EQ(Ran(session), Floats{8});
}

TEST(Feed, WorksOutOneUnknownDimension) {
  Session session = Start(Doubler("f32[?,3]"));
  for (const int rows : {2, 0, 5}) {
    ASSERT_OK(session.Feed("x", Floats(rows * 3, 1)));
    EXPECT_EQ(Ran(session), Floats(rows * 3, 2));
    EXPECT_EQ(OutputShapeOf(session), (Shape{rows, 3}));
  }
  Session open = Start(Doubler("f32[?,?]"));
  EXPECT_ERROR(open.Feed("x", Floats(6)), "several unknown");
  ASSERT_OK(open.Feed("x", Floats(6), {2, 3}));
  ASSERT_OK(open.Feed("x", Floats(6, 1)));
  EXPECT_EQ(Ran(open), Floats(6, 2));
  EXPECT_EQ(OutputShapeOf(open), (Shape{2, 3}));
  EXPECT_ERROR(Start(Doubler("f32[...]")).Feed("x", Floats(6)), "give a shape");
}

TEST(Feed, ThatFailsSaysWhyAndChangesNothing) {
  Session session = Start(Doubler("f32[?,2]"));
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  EXPECT_ERROR(session.Feed("z", Floats(2)), "NOT_FOUND", "'z'", "'x'");
  EXPECT_ERROR(session.Feed(1, Floats(2)), "NOT_FOUND");
  EXPECT_ERROR(session.Feed(-1, Floats(2)), "NOT_FOUND");
  EXPECT_ERROR(session.Feed("x", std::vector<double>(2)), "f32", "f64");
  EXPECT_ERROR(session.Feed("x", Floats(3)), "a multiple of 2", "not 3");
  EXPECT_ERROR(session.Feed("x", Floats(2), {2, 1}), "[?,2]", "[2,1]");
  EXPECT_ERROR(session.Feed("x", Floats(2), {2}), "[?,2]");
  EXPECT_ERROR(session.Feed("x", Floats(2), {2, 2}), "takes 4 elements, not 2");
  EXPECT_ERROR(session.Feed("x", Floats(2), {-1, 2}), "negative");
  EXPECT_ERROR(session.Feed("x", Floats(0), {int64_t{1} << 63, 2}), "negative");
  EXPECT_ERROR(session.Feed("x", Floats(0), {int64_t{1} << 62, 2}), "too large");
  EXPECT_ERROR(session.FeedRaw("x", ElementType::kF32, nullptr, 2), "null");
  EXPECT_ERROR(session.Input<float>("x", {int64_t{1} << 40, 2}), "max_memory_bytes");
  EXPECT_EQ(Ran(session), (Floats{2, 4}));
}

TEST(Input, IsFeedsBufferAndSurvivesRunsAndMoves) {
  Session session = Start(Doubler("f32[?]"));
  EXPECT_ERROR(session.Input<float>("x"), "give a shape");
  EXPECT_ERROR(session.Input<int32_t>("x", {2}), "i32");
  ASSERT_OK_AND_ASSIGN(const std::span<float> x, session.Input<float>("x", {2}));
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  EXPECT_EQ(x[1], 2);
  EXPECT_EQ(Ran(session), (Floats{2, 4}));
  Session moved = Start(Doubler("f32[1]"));
  moved = std::move(session);
  x[0] = 5;
  EXPECT_EQ(Ran(moved), (Floats{10, 4}));
  EXPECT_EQ(moved.Input<float>(0)->data(), x.data());
}

TEST(Run, NamesAnInputWithoutAValueAndDimensionsThatDisagree) {
  Sketch s;
  const Expr a = s.Input("f32[?]", {"batch"});
  Session session = Start(s.Build({a + s.Input("f32[?]", {"batch"})}).value());
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  EXPECT_ERROR(session.Run(), "FAILED_PRECONDITION", "'x1'");
  ASSERT_OK(session.Feed("x1", Floats{1}));  // It would broadcast.
  EXPECT_ERROR(session.Run(), "'x' [2]", "'x1' [1]", "'batch'");
  ASSERT_OK(session.Feed("x1", Floats{3, 4}));
  EXPECT_EQ(Ran(session), (Floats{4, 6}));
  EXPECT_ERROR(Start(Doubler("f32[2]")).Run(), "'x'");
  EXPECT_ERROR(session.Run(0), "repeat");
}

TEST(Run, RefusesShapesThatANodeCannotTake) {
  Sketch s;
  const Expr a = s.Input("f32[?]");
  Session session = Start(s.Build({a + s.Input("f32[?]")}).value());
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  ASSERT_OK(session.Feed("x1", Floats{1, 2, 3}));
  EXPECT_ERROR(session.Run(), "INVALID_ARGUMENT", "[2]", "[3]");
  ASSERT_OK(session.Feed("x1", Floats{1}));
  EXPECT_EQ(Ran(session), (Floats{2, 3}));
}

TEST(Output, IsAnErrorUnlessTheLastRunSucceededAndIsNeverConverted) {
  Session session = Start(Lookup("i64[1]"));
  EXPECT_ERROR(session.Output<float>("y"), "FAILED_PRECONDITION");
  EXPECT_EQ(RanOn(session, I64({1}, {-1})), Floats{30});
  EXPECT_ERROR(session.Output<double>("y"), "f32", "f64");
  EXPECT_ERROR(session.Output<float>("x"), "NOT_FOUND", "'y'");
  ASSERT_OK(session.Feed("x", int64_t{3}));
  EXPECT_EQ(OutputOf(session), Floats{30});
  EXPECT_ERROR(session.Run(), "out of range");
  EXPECT_ERROR(session.Output<float>("y"), "FAILED_PRECONDITION");
  EXPECT_ERROR(session.OutputShape("y"), "FAILED_PRECONDITION");
}

TEST(Output, LastsUntilTheNextRunEvenIfItIsAnInputAConstantOrARepeat) {
  Sketch s;
  const Expr x = s.Input("f32[?]");
  const Expr sum = x + x;
  Session session =
      Start(s.Build({sum, x, s.Constant("f32[1] 7"), sum, Reshape(x, {1, -1})}).value());
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  ASSERT_OK(session.Run());
  ASSERT_OK(session.Feed("x", *session.Output<float>("y")));
  EXPECT_EQ(Ran(session), (Floats{4, 8}));
  const std::span<const int64_t> shape = session.OutputShape("y1").value();
  ASSERT_OK(session.Feed("x", Floats(1000, 5)));
  EXPECT_EQ(Shape(shape), Shape{2});
  const Floats expected[] = {{4, 8}, {2, 4}, {7}, {4, 8}, {2, 4}};
  for (int i = 0; i < 5; ++i) EXPECT_EQ(OutputOf(session, i), expected[i]) << i;
}

TEST(Bind, BorrowsUntilUnbindFeedOrInput) {
  Session session = Start(Doubler("f32[?]"));
  Floats x = {1, 2};
  Floats y(3, -1);
  ASSERT_OK(session.Bind("x", x));
  ASSERT_OK(session.Bind(1, y));
  x[0] = 3;
  ASSERT_OK(session.Run());
  EXPECT_EQ(y, (Floats{6, 4, -1}));
  EXPECT_EQ(session.Output<float>("y")->data(), y.data());
  EXPECT_EQ(session.Output<float>("y")->size(), 2U);

  ASSERT_OK(session.Unbind("y"));
  ASSERT_OK(session.Feed("x", Floats{5, 6}));
  EXPECT_EQ(Ran(session), (Floats{10, 12}));
  EXPECT_EQ(x, (Floats{3, 2}));
  EXPECT_EQ(y, (Floats{6, 4, -1}));
  ASSERT_OK(session.Bind("x", x));
  EXPECT_NE(session.Input<float>("x")->data(), x.data());
  ASSERT_OK(session.Bind("x", std::span(x).first(1)));
  EXPECT_EQ(Ran(session), Floats{6});
  ASSERT_OK(session.Unbind("x"));
  EXPECT_ERROR(session.Run(), "'x' has no value");
}

template <typename Memory>
constexpr bool kBinds = requires(Session& session) { session.Bind("x", std::declval<Memory>()); };
static_assert(kBinds<Floats&> && kBinds<const Floats&> && kBinds<std::span<float>>);
static_assert(!kBinds<Floats> && !kBinds<const Floats> && !kBinds<std::array<float, 2>>);

TEST(Bind, TakesAnOutputsMemoryAsACapacity) {
  Session session = Start(Doubler("f32[?]"));
  Floats y(2);
  ASSERT_OK(session.BindOutput(0, y));
  ASSERT_OK(session.Feed("x", Floats{1, 2, 3}));
  EXPECT_ERROR(session.Run(), "'y' needs 3", "holds 2");
  EXPECT_EQ(y, Floats(2));
  ASSERT_OK(session.Bind("x", std::span<const float>()));
  ASSERT_OK(session.Bind("y", std::span<float>()));
  EXPECT_EQ(Ran(session), Floats());
}

TEST(Bind, RefusesOverlappingOutputsAndMemoryThatItCannotUse) {
  Sketch s;
  const Expr x = s.Input("f32[2]");
  Session session = Start(s.Build({x + x, x * s.Input("f32[2]")}).value());
  Floats memory = {1, 2, 0, 0, 0, 0};
  const auto at = [&](int offset) { return std::span(memory).subspan(offset, 2); };
  ASSERT_OK(session.Bind("x", at(0)));
  ASSERT_OK(session.Bind("x1", at(0)));
  ASSERT_OK(session.Bind("y", at(3)));
  ASSERT_OK(session.Bind("y", at(2)));
  EXPECT_ERROR(session.Bind("y1", at(3)), "output 'y'");
  EXPECT_ERROR(session.Bind("y1", std::span<const float>(at(4))), "const");
  EXPECT_ERROR(session.Bind("z", at(4)), "NOT_FOUND", "'x1'", "'y1'");
  const char* odd = reinterpret_cast<const char*>(memory.data()) + 1;
  EXPECT_ERROR(session.BindRaw("x", {ElementType::kF32, odd, 2}), "misaligned");
  EXPECT_EQ(Ran(session, "y1"), (Floats{1, 4}));
  EXPECT_ERROR(session.Bind("x", *session.Output<float>("y1")), "session owns");
  EXPECT_EQ(memory, (Floats{1, 2, 2, 4, 0, 0}));
}

TEST(Bind, TouchesNothingOutsideTheMemoryAndNeverWritesAnInput) {
  Network network;
  Session session = Start(network.model);
  const Floats expected = RanOn(session, network.x);
  for (const auto side : {GuardedBuffer::Side::kEnd, GuardedBuffer::Side::kStart}) {
    const GuardedBuffer x(network.x.bytes(), side);
    const GuardedBuffer y(expected.size() * sizeof(float), side);
    std::ranges::copy(network.x.values<float>(), x.As<float>().begin());
    ASSERT_OK(session.Bind("x", x.As<const float>()));
    ASSERT_OK(session.Bind("y", y.As<float>()));
    EXPECT_EQ(Ran(session), expected);
    EXPECT_TRUE(std::ranges::equal(x.As<float>(), network.x.values<float>()));
    ASSERT_OK(session.Unbind("x"));
    ASSERT_OK(session.Unbind("y"));
  }
}

}  // namespace
}  // namespace infer::test
