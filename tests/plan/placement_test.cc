#include "infer/session.h"
#include "plan/arena_planner.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(ArenaPlanner, NeverOverlapsBuffersThatLiveTogetherAndWastesLittle) {
  Random random;
  for (int round = 0; round < 200; ++round) {
    std::vector<Lifetime> buffers;
    std::vector<int64_t> live(60);
    for (int64_t count = random.Int(0, 40); count > 0; --count) {
      const auto first = static_cast<int>(random.Int(0, 29));
      buffers.push_back({random.Int(0, 5000), first, first + random.Pick({0, 1, 1, 2, 20})});
      for (int at = first; at <= buffers.back().last; ++at) live[at] += buffers.back().bytes + 64;
    }
    const ArenaLayout layout = PlanArena(buffers);
    ASSERT_FALSE(HasOverlap(buffers, layout));
    EXPECT_LE(layout.bytes, 2 * std::ranges::max(live));
    for (const int64_t offset : layout.offsets) ASSERT_EQ(offset % 64, 0);
  }
}

TEST(ArenaPlanner, ReusesSpaceSaturatesAndHasACheckerThatSeesAnOverlap) {
  const Lifetime chain[] = {{640, 0, 1}, {640, 1, 2}, {640, 2, 3}, {640, 3, 4}};
  EXPECT_EQ(PlanArena(chain).bytes, 1280);
  EXPECT_TRUE(HasOverlap(chain, {{0, 576, 1280, 0}, 1920}));
  EXPECT_TRUE(HasOverlap(chain, {{0, 640, 0, 640}, 1279}));
  EXPECT_GE(PlanArena(std::vector<Lifetime>(20, {INT64_MAX, 0, 0})).bytes, int64_t{1} << 60);
}

TEST(Lowering, MakesViewsFreeRunsInPlaceAndWritesIntoConcats) {
  constexpr size_t kTensor = 4 << 16;
  struct Case {
    size_t most_steps;
    size_t most_tensors;  // In the arena.
    Expr (*make)(Expr x);
  };
  const Case cases[] = {
      {1, 0, [](Expr x) { return Reshape(Slice(Reshape(x, {4, -1}), 0, 1, 3) + 1, {-1}); }},
      {4, 1, [](Expr x) { return (x + 1) * x * x - x; }},
      {2, 0, [](Expr x) { return Concat({x + 1, x * x}, 0); }},
      {1, 0, [](Expr x) { return Transpose(Reshape(x, {1, -1}), {1, 0}) + 1; }},
  };
  for (const Case& c : cases) {
    Sketch s;
    ASSERT_OK_AND_ASSIGN(const Model model, s.Build({c.make(s.Input("f32[65536]"))}));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, {.threads = 1}));
    ASSERT_OK(session.Input<float>(0));
    EXPECT_LE(session.Profile()->steps.size(), c.most_steps) << &c - cases;
    EXPECT_LE(session.arena_bytes() / kTensor, c.most_tensors) << &c - cases;
  }
}

}  // namespace
}  // namespace infer::test
