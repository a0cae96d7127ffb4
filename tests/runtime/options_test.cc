#include <filesystem>

#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

// y = x + {10, 20, 30}[x1], and y1 = x + x. The lookup can fail.
Model Accumulator(std::string_view state) {
  Sketch s;
  const Expr x = s.Input(state);
  const Expr twice = x + x;
  return s.Build({x + Gather(s.Constant("f32[3] 10 20 30"), s.Input("i64[]")), twice}).value();
}

TEST(Carry, StartsAtZeroIsOverwrittenByFeedAndZeroedByResetState) {
  Session session = Start(Accumulator("f32[2]"), {.carry = {{"y", "x"}}});
  ASSERT_OK(session.Feed("x1", int64_t{0}));
  EXPECT_EQ(Ran(session), (Floats{10, 10}));
  ASSERT_OK(session.Run(3));
  EXPECT_EQ(OutputOf(session), (Floats{40, 40}));
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  EXPECT_EQ(OutputOf(session), (Floats{40, 40}));
  EXPECT_EQ(Ran(session), (Floats{11, 12}));
  session.Input<float>("x").value()[0] += 100;
  EXPECT_EQ(OutputOf(session), (Floats{11, 12}));
  EXPECT_EQ(Ran(session), (Floats{121, 22}));
  session.ResetState();
  EXPECT_EQ(OutputOf(session), (Floats{121, 22}));
  EXPECT_EQ(Ran(session), (Floats{10, 10}));
}

TEST(Carry, IsLeftUnchangedByAFailedRun) {
  Session session = Start(Accumulator("f32[2]"), {.carry = {{1, 0}}});
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  ASSERT_OK(session.Feed("x1", int64_t{0}));
  EXPECT_EQ(Ran(session, "y1"), (Floats{2, 4}));
  ASSERT_OK(session.Feed("x1", int64_t{7}));
  EXPECT_ERROR(session.Run(), "out of range");
  ASSERT_OK(session.Feed("x1", int64_t{0}));
  EXPECT_ERROR(session.Run({.deadline = std::chrono::steady_clock::now()}), "DEADLINE_EXCEEDED");
  EXPECT_EQ(Ran(session, "y1"), (Floats{4, 8}));
}

TEST(Carry, MayGrowFromTheShapeThatItIsGiven) {
  Sketch s;
  const Model model = s.Build({Concat({s.Input("f32[?]") + 1, s.Constant("f32[1] 0")}, 0)}).value();
  EXPECT_ERROR(Start(model, {.carry = {{"y", "x"}}}).Run(), "it is carried");
  Session session = Start(model, {.shapes = {{{"x", {0}}}}, .carry = {{"y", "x"}}});
  ASSERT_OK(session.Run(4));
  EXPECT_EQ(OutputOf(session), (Floats{3, 2, 1, 0}));
}

TEST(Carry, CanExchangeTwoInputs) {
  Sketch s;
  const Expr a = s.Input("f32[1]");
  const Expr b = s.Input("f32[1]");
  Session session = Start(s.Build({b, a + b}).value(), {.carry = {{"y", "x"}, {"y1", "x1"}}});
  ASSERT_OK(session.Feed("x1", 1.0F));
  ASSERT_OK(session.Run(10));
  EXPECT_EQ(OutputOf(session), Floats{55});
  Floats memory(1);
  EXPECT_ERROR(session.Bind("x", memory), "carried");
  EXPECT_ERROR(session.Bind("y", memory), "carried");
}

TEST(Create, RefusesOptionsThatDoNotFitTheModel) {
  const Model model = Accumulator("f32[?]");
  const std::pair<SessionOptions, const char*> cases[] = {
      {{.threads = -1}, "threads is -1"},
      {{.shapes = {{{"z", {1}}}}}, "no input 'z'"},
      {{.shapes = {{{"x", {1, 1}}}}}, "[1,1]"},
      {{.shapes = {ShapeSet()}}, "needs a shape in every set"},
      {{.carry = {{"z", "x"}}}, "no output 'z'"},
      {{.carry = {{"y", "x1"}}}, "which is i64"},
      {{.carry = {{"y", "x"}, {"y1", "x"}}}, "twice"},
      {{.realtime = true}, "`realtime` needs its shape"},
      {{.backend = static_cast<Backend>(99)}, "not in this build"},
  };
  for (const auto& [options, message] : cases) {
    EXPECT_ERROR(Session::Create(model, options), message);
  }
}

TEST(Shapes, GivenAtCreateAreNeverEvicted) {
  Session session = Start(Doubler("f32[?]"), {.shapes = {{{"x", {700}}}, {{"x", {3}}}}});
  for (int size = 4; size < 400; ++size) {
    ASSERT_OK(session.Feed("x", Floats(size, 1)));
    ASSERT_EQ(Ran(session), Floats(size, 2));
  }
  const Floats x(700, 1);
  const AllocationCounter allocations;
  const bool ok = session.Feed("x", x).ok() && session.Run().ok() &&
                  session.Feed("x", std::span(x).first(3)).ok() && session.Run().ok();
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_TRUE(ok);
  EXPECT_EQ(OutputOf(session), Floats(3, 2));
}

TEST(Model, NeedsNeitherItsFileNorItsBytesAndLivesInItsSessions) {
  const TempFolder folder;
  std::filesystem::copy_file(INFER_DIGITS_MODEL, folder / "model");
  std::string bytes = folder.Read("model");
  Session original = Start(Model::Load(INFER_DIGITS_MODEL).value());
  const Model models[] = {Model::Load(folder / "model").value(), Model::FromBytes(bytes).value()};
  std::filesystem::resize_file(folder / "model", 10);
  std::ranges::fill(bytes, '\xff');
  const Tensor x = Random().Uniform({1, 64});
  for (const Model& model : models) {
    Session session = Start(model);
    EXPECT_EQ(RanOn(session, x), RanOn(original, x));
    EXPECT_EQ(model.inputs()[0].name, "pixels");
  }
  EXPECT_ERROR(Model::Load(folder / "model"), "INVALID_ARGUMENT");
}

}  // namespace
}  // namespace infer::test
