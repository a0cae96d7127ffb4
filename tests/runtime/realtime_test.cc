#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cfenv>

#include "ops/custom.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

// Every kind of call from Feed to Output, on a new shape and on the same one.
bool UseEveryCall(Session& session, std::span<const float> x, std::span<float> y) {
  const std::span<const float> row = x.first(32 * 32 * 3);
  session.ResetState();
  return session.Feed("x", x).ok() && session.Run().ok() && session.Output<float>("y").ok() &&
         session.Feed(0, row, {1, 32, 32, 3}).ok() && session.Run(2).ok() &&
         session.OutputShape(0).ok() && session.Input<float>("x").ok() &&
         session.Bind("x", x).ok() && session.Bind("y", y).ok() && session.Run().ok() &&
         session.Unbind("y").ok();
}

SessionOptions PreparedFor(const Network& network, int threads, bool realtime) {
  return {.threads = threads,
          .shapes = {{{"x", network.x.shape()}}, {{"x", {1, 32, 32, 3}}}},
          .realtime = realtime};
}

TEST(Allocations, NoCallMakesOneNotEvenTheFirstRun) {
  const Network network;
  Floats y(4 * 16 * 16 * 19);
  for (const int threads : {2, 1, 0}) {
    for (const bool realtime : {false, true}) {
      for (const Backend backend : {Backend::kAuto, Backend::kReference}) {
        SessionOptions options = PreparedFor(network, threads, realtime);
        options.backend = backend;
        const AllocationCounter in_create;
        Session session = Start(network.model, options);
        ASSERT_GT(in_create.count(), 0) << "the counter does not work";
        const AllocationCounter allocations;
        const bool ok = UseEveryCall(session, network.x.values<float>(), y);
        EXPECT_EQ(allocations.count(), 0) << threads << " threads, " << NameOf(backend);
        EXPECT_TRUE(ok);
      }
    }
  }
}

TEST(Allocations, CarriedStateMakesNone) {
  Session session = Start(Doubler("f32[100]"), {.carry = {{"y", "x"}}, .realtime = true});
  const Floats ones(100, 1);
  const AllocationCounter allocations;
  bool ok = session.Run().ok() && session.Input<float>("x").ok() && session.Run().ok();
  session.ResetState();
  ok = ok && session.Feed("x", ones).ok() && session.Run(3).ok();
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_TRUE(ok);
  EXPECT_EQ(OutputOf(session), Floats(100, 8));
}

TEST(Create, TakesThePageFaultsOfItsBuffers) {
  if (kSanitized) GTEST_SKIP() << "shadow memory faults too";
  Session session = Start(Doubler("f32[4000000]"), {.threads = 1});
  const Floats x(4'000'000, 1);
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_THREAD, &before);
  ASSERT_TRUE(session.Feed("x", x).ok() && session.Run().ok());
  getrusage(RUSAGE_THREAD, &after);
  EXPECT_LT(after.ru_minflt - before.ru_minflt, 12);  // The buffers are 16 huge pages.
}

TEST(Realtime, MakesNoSystemCallOnOneThread) {
  if (kSanitized || prctl(PR_GET_SECCOMP) != 0) GTEST_SKIP() << "strict seccomp cannot be used";
  const Network network;
  Floats y(4 * 16 * 16 * 19);
  EXPECT_TRUE(PassesInChild([&] {
    Session session = Start(network.model, PreparedFor(network, 0, true));
    ASSERT_EQ(session.threads(), 1);
    // From here the kernel kills this child for any call but read, write and exit.
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), 0);
    syscall(SYS_exit, UseEveryCall(session, network.x.values<float>(), y) ? 0 : 1);
  }));
}

TEST(Realtime, RefusesShapesThatCreateDidNotKnow) {
  Sketch s;
  const Expr a = s.Input("f32[?]");
  Session session =
      Start(s.Build({a + s.Input("f32[?]")}).value(),
            {.shapes = {{{"x", {1}}, {"x1", {1}}}, {{"x", {2}}, {"x1", {2}}}}, .realtime = true});
  const Floats three(3);
  EXPECT_ERROR(session.Feed("x", three), "[3]", "SessionOptions::shapes");
  EXPECT_ERROR(session.Bind("x", three), "[3]");
  EXPECT_ERROR(session.Input<float>("x", {3}), "[3]");
  ASSERT_OK(session.Feed("x", Floats{1, 2}));
  ASSERT_OK(session.Feed("x1", Floats{1}));
  EXPECT_ERROR(session.Run(), "[2] [1]", "SessionOptions::shapes");
  ASSERT_OK(session.Feed("x1", Floats{1, 1}));
  EXPECT_EQ(Ran(session), (Floats{2, 3}));
}

TEST(CustomOps, NeedTheCallersWordForRealtimeAndThrowIntoAStatus) {
  const CustomOp thrower = {
      .name = "Throw",
      .shape_rule = [](auto&, auto in) { return std::vector<TensorType>{in[0]}; },
      .run = [](auto&, auto, auto) -> absl::Status { throw std::runtime_error("thrown"); }};
  Sketch s;
  s.builder().SetSource("the thrower");
  const op::Custom custom = {std::make_shared<const CustomOp>(thrower)};
  const Model model = s.Build({s.Emit(custom, {s.Input("f32[1]")})}).value();
  EXPECT_ERROR(Session::Create(model, {.realtime = true}), "the thrower", "realtime");
  Session session = Start(model);
  ASSERT_OK(session.Feed("x", 1.0F));
  EXPECT_ERROR(session.Run(), "thrown");
}

TEST(FloatMode, IsTheRunsOwnAndTheHostsIsRestored) {
  Sketch s;
  const Expr x = s.Input("f32[3]");
  Session session = Start(s.Build({x * s.Input("f32[3]")}).value());
  ASSERT_OK(session.Feed("x", Floats{1e-30F, 1.1F, 1e30F}));
  ASSERT_OK(session.Feed("x1", Floats{1e-10F, -1.1F, 1e30F}));
  std::fesetround(FE_TOWARDZERO);
  feenableexcept(FE_OVERFLOW);
#if defined(__x86_64__)
  const int traps = FE_OVERFLOW;
#else
  const int traps = fegetexcept();  // Most Arm CPUs have none.
#endif
  const absl::Status status = session.Run();
  EXPECT_EQ(fedisableexcept(FE_OVERFLOW), traps);
  const volatile float tiny = 1e-30F;
  const volatile float huge = 1e30F;
  EXPECT_GT(tiny * 1e-10F, 0);
  EXPECT_TRUE(std::isfinite(huge * huge));
  std::fesetround(FE_TONEAREST);
  EXPECT_OK(status);
  EXPECT_EQ(OutputOf(session), (Floats{0, 1.1F * -1.1F, INFINITY}));
}

TEST(Memory, StaysFlatOverTenMillionFeedsAndRuns) {
  Session session = Start(Doubler("f32[2]"));
  const float x[] = {1, 2};
  const int calls = kSanitized ? 10'000 : 10'000'000;
  const int64_t resident = ProcessStatus("RssAnon");
  const AllocationCounter allocations;
  int done = 0;
  while (done < calls && session.FeedRaw(0, ElementType::kF32, x, 2).ok() && session.Run().ok()) {
    ++done;
  }
  EXPECT_EQ(allocations.count(), 0);
  EXPECT_EQ(done, calls);
  if (kSanitized) return;  // Its fake stack grows.
  EXPECT_LT(ProcessStatus("RssAnon") - resident, 256);
}

TEST(Memory, StaysFlatOverAThousandLoadsAndUnloads) {
  const Tensor x = Random().Uniform({1, 64});
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) {
      Session session = Start(Model::Load(INFER_DIGITS_MODEL).value(), {.threads = 2});
      ASSERT_EQ(RanOn(session, x).size(), 10U);
    }
  };
  cycle(20);
  if (kSanitized) return;  // The leak checker has the rest.
  const int64_t heap = HeapBytes();
  const int64_t mapped = ProcessStatus("VmSize");
  cycle(1000);
  EXPECT_LT(HeapBytes() - heap, 16'000);  // The least that one leak in each would add is 32,000.
  EXPECT_LT(ProcessStatus("VmSize") - mapped, 1000);
}

}  // namespace
}  // namespace infer::test
