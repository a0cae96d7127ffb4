#include <random>

#include "runtime/range_index.h"
#include "tests/runtime/sample_models.h"

namespace infer::test {
namespace {

TEST(ManyPorts, AreFoundByNameAndKeptApart) {
  constexpr int kPorts = 300;
  GraphBuilder graph;
  for (int i = 0; i < kPorts; ++i) graph.Output(Cat("y", i), graph.Input(Cat("x", i), {1}) * 2);
  ASSERT_OK_AND_ASSIGN(const Model model, graph.Build());
  Session session = Start(model, {});
  Floats x(kPorts);
  Floats y(kPorts);
  const auto one = [](Floats& values, int i) { return std::span(values).subspan(i, 1); };
  for (int i = 0; i < kPorts; ++i) {
    x[i] = static_cast<float>(i);
    ASSERT_OK(i % 2 == 0 ? session.Bind(Cat("x", i), one(x, i))
                         : session.Feed(Cat("x", i), one(x, i)));
    ASSERT_OK(session.Bind(Cat("y", i), one(y, i)));
  }
  ASSERT_OK(session.Run());
  for (int i = 0; i < kPorts; ++i) EXPECT_EQ(y[i], 2 * x[i]);
  EXPECT_TRUE(FailsWith(session.Feed("x300", one(x, 0)), "no input 'x300'"));
  EXPECT_TRUE(FailsWith(session.Bind("y7", one(y, 100)), "output 'y100'"));
  EXPECT_OK(session.Bind("y7", one(x, 100)));
  EXPECT_OK(session.Bind("y8", one(y, 7)));
}

TEST(RangeIndex, FindsAnOverlapExactlyWhereAScanDoes) {
  const std::vector<std::byte> memory(1 << 14);
  std::minstd_rand dice(1);
  const auto any_range = [&] {
    const size_t size = dice() % (1 << dice() % 11);
    return std::span(memory).subspan(dice() % (memory.size() - size), size);
  };
  const auto meet = [](RangeIndex::Bytes a, RangeIndex::Bytes b) {
    return std::max(a.data(), b.data()) < std::min(a.data() + a.size(), b.data() + b.size());
  };
  RangeIndex index;
  std::vector<RangeIndex::Bytes> ranges(40);
  for (int i = 0; i < 40; ++i) index.Add(RangeIndex::NewSlot(), ranges[i] = any_range(), i);
  for (int round = 0; round < 5000; ++round) {
    const int moved = round % 40;
    const RangeIndex::Bytes range = any_range();
    const int found = index.FindOverlap(range, moved);
    RangeIndex::Slot slot = index.Remove(std::exchange(ranges[moved], {}), moved);
    ASSERT_EQ(found >= 0, std::ranges::any_of(ranges, [&](auto old) { return meet(old, range); }));
    ASSERT_TRUE(found < 0 || meet(ranges[found], range));
    index.Add(std::move(slot), ranges[moved] = range, moved);
  }
}

}  // namespace
}  // namespace infer::test
