// Lists and appends in loops.

#include <algorithm>
#include <numeric>
#include <vector>

#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "plan/lowering.h"
#include "plan/specialize.h"
#include "runtime/model_data.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// From the carried value and the trip's number, as i64 [1], to the next value and a number to add
// to a total.
using Trip = Exprs (*)(Expr carried, Expr index);

Expr AsReal(Expr index) { return Cast(index, ElementType::kF32); }
Expr SetItem(Expr list, Expr index, Expr item) {
  return Emit(list.builder(), op::ScatterNd{}, {list, Unsqueeze(index, {1}), item});
}

struct Ran {
  std::vector<double> carried;
  double total;
  bool in_place;
};

Model LoopModel(Trip trip, std::string_view start) {
  Sketch s;
  const Expr trips = s.Input("i64[]");
  const Exprs carried = {s.Input(start), s.Integers({0}), s.Constant("f32[1] 0")};
  return s
      .Build(Sketch::Loop(trips, carried,
                          [&](const Exprs& in) {
                            const Exprs next = trip(in[0], in[1]);
                            return Exprs{next[0], in[1] + 1,
                                         next.size() > 1 ? in[2] + next[1] : in[2]};
                          }))
      .value();
}

// Whether some plan of the program takes one buffer for both versions.
bool UpdatesInPlace(const Program& program, WeightStore& store) {
  return std::ranges::any_of(program.stages, [&](const Stage& stage) {
    if (stage.updates.empty())
      return std::ranges::any_of(stage.bodies,
                                 [&](const Program& body) { return UpdatesInPlace(body, store); });
    std::vector<Fact> inputs;
    for (const ValueId id : stage.graph.inputs) {
      Fact& fact = inputs.emplace_back(stage.graph.values[id]);
      std::ranges::replace(fact.shape, kUnknownDim, 4);
    }
    Target target = {KernelChooser::Create({}).value(), &store};
    return !Lower(SpecializeFor(target, stage.graph, inputs).value(), target, stage.updates)
                .value()
                ->updates()
                .empty();
  });
}

Ran RunLoop(Trip trip, std::string_view fact, const Tensor& start, int64_t trips) {
  const Model model = LoopModel(trip, fact);
  Session session = Session::Create(model).value();
  EXPECT_OK(session.Feed("x", trips));
  EXPECT_OK(session.Feed("x1", start));
  EXPECT_OK(session.Run(2));  // The second shows an input that the first overwrote.
  const ModelData& data = ModelData::Of(model);
  return {ValuesOf(session.OutputView(0).value()), ValuesOf(session.OutputView(2).value())[0],
          UpdatesInPlace(data.program, *data.store)};
}

Ran RunOnList(Trip trip) { return RunLoop(trip, "f32[?]", F32({4}, {10, 20, 30, 40}), 4); }

TEST(LoopUpdates, SetAnItemInPlaceAfterReadingIt) {
  const Ran ran = RunOnList(
      [](Expr list, Expr i) { return Exprs{SetItem(list, i, Gather(list, i) + AsReal(i))}; });
  EXPECT_EQ(ran.carried, (std::vector<double>{10, 21, 32, 43}));
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, SetTwoItemsInPlace) {
  const Ran ran = RunOnList([](Expr list, Expr i) {
    return Exprs{SetItem(SetItem(list, i, AsReal(i)), i * 0, AsReal(i) * 7)};
  });
  EXPECT_EQ(ran.carried, (std::vector<double>{21, 1, 2, 3}));
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, CopyAListThatIsReadAfterItsUpdate) {
  const Ran ran = RunOnList([](Expr list, Expr i) {
    const Expr next = SetItem(list, i, AsReal(i));
    return Exprs{next, Gather(list, i)};
  });
  EXPECT_EQ(ran.carried, (std::vector<double>{0, 1, 2, 3}));
  EXPECT_EQ(ran.total, 100);
  EXPECT_FALSE(ran.in_place);
}

TEST(LoopUpdates, SetAnItemInPlaceInOneBranch) {
  const Ran ran = RunOnList([](Expr list, Expr i) {
    const Expr small = Binary(op::BinaryKind::kLess, Gather(list, i), AsReal(i) * 0 + 25);
    return Sketch::If(
        small, {list, i},
        [](const Exprs& in) { return Exprs{SetItem(in[0], in[1], AsReal(in[1]))}; },
        [](const Exprs& in) { return Exprs{in[0]}; });
  });
  EXPECT_EQ(ran.carried, (std::vector<double>{0, 1, 30, 40}));
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, AppendInPlaceWhileTheOldPartIsRead) {
  const Ran ran = RunOnList([](Expr list, Expr i) {
    const Expr next = Concat({list, AsReal(i)}, 0);
    return Exprs{next, Gather(list, i * 0 - 1)};
  });
  EXPECT_EQ(ran.carried, (std::vector<double>{10, 20, 30, 40, 0, 1, 2, 3}));
  EXPECT_EQ(ran.total, 43);
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, LengthenAListAndSetItsEndInPlace) {
  const Ran ran = RunOnList([](Expr list, Expr i) {
    const Expr longer =
        Emit(list.builder(), op::Pad{}, {list, IntsConstant(list.builder(), {0, 1})});
    return Exprs{SetItem(longer, i + 3, AsReal(i) + 1)};
  });
  EXPECT_EQ(ran.carried, (std::vector<double>{10, 20, 30, 1, 2, 3, 4, 0}));
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, AppendInPlaceAlongAnInnerAxis) {
  const Trip trip = [](Expr rows, Expr i) {
    return Exprs{Concat({rows, Unsqueeze(Concat({AsReal(i), AsReal(i) * -1}, 0), {1})}, 1)};
  };
  const Ran ran = RunLoop(trip, "f32[2,?]", F32({2, 1}, {7, 8}), 4);
  EXPECT_EQ(ran.carried, (std::vector<double>{7, 0, 1, 2, 3, 8, 0, -1, -2, -3}));
  EXPECT_TRUE(ran.in_place);
}

TEST(LoopUpdates, GrowTheirBuffersGeometrically) {
  Session session =
      Session::Create(
          LoopModel([](Expr list, Expr i) { return Exprs{Concat({list, AsReal(i)}, 0)}; },
                    "f32[?]"))
          .value();
  ASSERT_OK(session.Feed("x1", F32({0}, {})));
  ASSERT_OK(session.Feed("x", int64_t{10}));
  ASSERT_OK(session.Run());
  ASSERT_OK(session.Feed("x", int64_t{20'000}));
  const AllocationCounter allocations;
  const bool ok = session.Run().ok();
  if (!kSizingAllocates) {
    EXPECT_LT(allocations.count(), 60);
  }
  ASSERT_TRUE(ok);
  std::vector<double> expected(20'000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(ValuesOf(*session.OutputView(0)), expected);
}

TEST(CarriedState, GrowsGeometrically) {
  Sketch s;
  const Expr past = s.Input("f32[?]");
  const Model model = s.Build({Concat({past, s.Input("f32[1]")}, 0)}).value();
  Session session = Session::Create(model, {.carry = {{"y", "x"}}}).value();
  ASSERT_OK(session.Feed("x", F32({2}, {1, 1})));
  ASSERT_OK(session.Feed("x1", 1.0F));
  ASSERT_OK(session.Run());
  const AllocationCounter allocations;
  const bool ok = session.Run(4000).ok();
  if (!kSizingAllocates) {
    EXPECT_LT(allocations.count(), 100);
  }
  ASSERT_TRUE(ok);
  EXPECT_EQ(ValuesOf(*session.OutputView("y")), std::vector<double>(4003, 1));
}

}  // namespace
}  // namespace infer::test
