// State that slides or appends, and the small networks that it feeds.

#include <cstdlib>
#include <set>

#include "platform/cpu.h"
#include "tests/runtime/random_stream.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

// Values stay below about 4, and pass through at most ten layers.
const Allowance kLayersRounding = {2e-5};

std::set<std::string> KernelsOf(Session& session) {
  std::set<std::string> kernels;
  const Profile profile = session.Profile().value();
  for (const StepProfile& step : profile.steps) kernels.insert(step.kernel);
  return kernels;
}

void ExpectSameOutputs(const Session& actual, const Session& expected) {
  for (size_t i = 0; i < actual.model().outputs().size(); ++i)
    ASSERT_TRUE(Close(*actual.OutputView(i), *expected.OutputView(i), 1e-5, kLayersRounding)) << i;
}

void CheckStream(Random& random, int& networks) {
  constexpr int64_t kMost = 160;
  const RandomStream stream(random, random.Chance(0.8) ? 1 : 2);
  SessionOptions options = stream.Options(kMost);
  Session session = Start(stream.model, options);
  Session oracle = Start(stream.model, {.shapes = {{{"x", {stream.batch, 1, 1}}}},
                                        .carry = options.carry,
                                        .backend = Backend::kReference});
  for (int block = 0; block < 10; ++block) {
    const auto size =
        random.Pick<int64_t>({0, 1, 2, 3, 9, random.Int(0, 40), block == 5 ? kMost : 1});
    const Tensor x = random.Uniform({stream.batch, 1, size});
    const int64_t state = random.Int(1, std::ssize(options.carry));
    const Tensor fresh = random.Uniform(*stream.model.inputs()[state].shape);
    const int64_t action = random.Int(0, 9);
    const int64_t repeat = random.Pick({1, 1, 3});
    for (Session* each : {&session, &oracle}) {
      const AllocationCounter allocations;
      if (action == 0) each->ResetState();
      const bool ok = (action != 1 || each->Feed(state, fresh).ok()) &&
                      (action != 2 || (each->Input<float>(state)->back() = 0.5F) > 0) &&
                      each->Feed("x", x).ok() && each->Run(repeat).ok() &&
                      each->OutputView(state).ok();
      ASSERT_TRUE(each == &oracle || kSizingAllocates || allocations.count() == 0) << size;
      ASSERT_TRUE(ok) << each->Run();
    }
    ASSERT_NO_FATAL_FAILURE(ExpectSameOutputs(session, oracle))
        << "block " << block << " of " << size;
  }
  ASSERT_OK(session.Feed("x", random.Uniform({stream.batch, 1, 5})));
  networks += KernelsOf(session) == std::set<std::string>{"network"} ? 1 : 0;
}

TEST(Streams, AgreeWithTheReferenceOnEveryInstructionSetWithNoAllocation) {
  Random random;
  for (const Isa isa : ArchitectureIsas()) {
    if (!CpuSupports(isa)) continue;
    EXPECT_TRUE(PassesInChild([&] {
      setenv("INFER_MAX_ISA", std::string(NameOf(isa)).c_str(), 1);
      int networks = 0;
      for (int i = 0; i < (kSanitized ? 12 : 40); ++i)
        ASSERT_NO_FATAL_FAILURE(CheckStream(random, networks)) << "stream " << i;
      EXPECT_TRUE(kSanitized || networks > 0) << "none was a single step";
    })) << NameOf(isa);
    random.Int(0, 1);
  }
}

// y is the sums of the channels of the window, and fails for an index past 0.
Model Frames(bool drops_first) {
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {1, 2, 1});
  const GraphBuilder::Value state = g.Input("state", {1, 2, 3});
  const GraphBuilder::Value next = drops_first ? g.Concat({g.Slice(state, 2, 1, 3), x}, 2)
                                               : g.Slice(g.Concat({state, x}, 2), 2, -3, 99);
  g.Output("y", g.Gather(g.ReduceSum(next, {1}), g.Input("index", {1}, ElementType::kI64)));
  g.Output("next", next);
  return g.Build().value();
}

TEST(SlidingState, IsReadWrittenAndKeptOnFailureAsTheModelDeclaresIt) {
  for (const bool drops_first : {false, true}) {
    Session session = Start(Frames(drops_first), {.carry = {{"next", "state"}}, .realtime = true});
    ASSERT_OK(session.Feed("index", int64_t{0}));
    ASSERT_OK(session.Feed("state", Floats{1, 2, 3, 10, 20, 30}));
    ASSERT_OK(session.Feed("x", Floats{4, 40}));
    EXPECT_EQ(Ran(session), (Floats{22, 33, 44}));
    EXPECT_EQ(OutputOf(session, "next"), (Floats{2, 3, 4, 20, 30, 40}));
    EXPECT_EQ(OutputShapeOf(session, "next"), (Shape{1, 2, 3}));

    ASSERT_OK(session.Feed("index", int64_t{7}));
    EXPECT_ERROR(session.Run(), "7");
    ASSERT_OK(session.Feed("index", int64_t{0}));
    for (int i = 0; i < 1000; ++i) {
      ASSERT_OK(session.Feed("x", Floats{static_cast<float>(i), 0}));
      const Floats y = Ran(session);
      ASSERT_EQ(y[1], i == 0 ? 44 : i - 1);
    }
    session.ResetState();
    EXPECT_EQ(OutputOf(session, "next"), (Floats{997, 998, 999, 0, 0, 0}));
    EXPECT_EQ(Ran(session), (Floats{0, 0, 999}));
  }
}

// A cache of [1, heads, time, width], and its sum.
Model Cache() {
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {1, 2, 1, 2});
  const GraphBuilder::Value present = g.Concat({g.Input("past", {1, 2, kUnknownDim, 2}), x}, 2);
  g.Output("y", g.ReduceSum(present));
  g.Output("present", present);
  return g.Build().value();
}

TEST(AppendedState, StartsEmptyWithinItsBoundAndIsRefusedPastIt) {
  Session session = Start(
      Cache(),
      {.carry = {{"present", "past"}}, .realtime = true, .max_shapes = {{"past", {1, 2, 50, 2}}}});
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK(session.Feed("x", Floats{1, 2, 3, 4}));
    ASSERT_OK(session.Run());
    ASSERT_OK(session.Feed("x", Floats{5, 6, 7, 8}));
    EXPECT_EQ(Ran(session, "present"), (Floats{1, 2, 5, 6, 3, 4, 7, 8}));
    const AllocationCounter allocations;
    const bool ok = session.Run(49).ok() && session.OutputView("present").ok();
    EXPECT_TRUE(kSizingAllocates || allocations.count() == 0);
    EXPECT_TRUE(ok);
    EXPECT_EQ(OutputOf(session), Floats{10 + 50 * 26});
    EXPECT_ERROR(session.Run(), "[1,2,51,2]", "max_shapes");
    session.ResetState();
  }
}

TEST(AppendedState, GrowsWithFewAllocationsWithoutABound) {
  Session session = Start(Cache(), {.carry = {{"present", "past"}}});
  ASSERT_OK(session.Feed("past", Floats(), {1, 2, 0, 2}));
  ASSERT_OK(session.Feed("x", Floats{1, 0, 0, 1}));
  ASSERT_OK(session.Run(10));
  const AllocationCounter allocations;
  ASSERT_OK(session.Run(3000));
  EXPECT_TRUE(kSizingAllocates || allocations.count() < 1000) << allocations.count();
  EXPECT_EQ(OutputOf(session), Floats{2 * 3010});
  EXPECT_EQ(OutputShapeOf(session, "present"), (Shape{1, 2, 3010, 2}));
}

TEST(SmallNetworks, GiveTheSameBitsOnAnyThreadsAndKeepNan) {
  Random random;
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {kUnknownDim, 10});
  const GraphBuilder::Value hidden = g.Tanh(g.Dense(x, g.Constant(random.Uniform({10, 40}))));
  g.Output("y", g.Relu(g.Dense(hidden, g.Constant(random.Uniform({40, 10}))) + x));
  g.Output("hidden", hidden);
  const Model model = g.Build().value();
  Session oracle = Start(model, {.backend = Backend::kReference});
  Session one = Start(model, {.threads = 1});
  Session three = Start(model, {.threads = 3});
  for (const int64_t rows : {1, 2, 7, 20'003}) {
    Tensor input = random.Uniform({rows, 10});
    input.mutable_values<float>()[rows * 5] = NAN;
    for (Session* each : {&oracle, &one, &three}) RanOn(*each, input);
    ExpectSameOutputs(one, oracle);
    EXPECT_TRUE(Close(*three.OutputView(0), *one.OutputView(0), 0));
    EXPECT_EQ(KernelsOf(one), std::set<std::string>{"network"});
  }
}

}  // namespace
}  // namespace infer::test
