#include <pthread.h>
#include <sys/resource.h>

#include "ops/movement/indexing.h"
#include "ops/reduction/normalization.h"
#include "ops/sampling/sampling.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_counter.h"

#include "tests/support/process.h"

namespace infer::test {
namespace {

absl::Status BuildAndCreate(Sketch& s, Expr output) {
  INFER_ASSIGN_OR_RETURN(const Model model, s.Build({output}));
  return Session::Create(model).status();
}

Expr Nest(Expr condition, Expr x, int depth) {
  if (depth == 0) return x;
  const auto deeper = [&](const Exprs& v) { return Exprs{Nest(v[0], v[1], depth - 1)}; };
  const Exprs results =
      Sketch::If(condition, {condition, x}, deeper, [](const Exprs& v) { return Exprs{v[1]}; });
  return results.empty() ? x : results[0];
}

TEST(Limits, AreEachNamedWhenPassedAndAllowWhatIsWithinThem) {
  struct Case {
    const char* field;
    Limits limits;
    Expr (*make)(Sketch&);
  };
  const Case cases[] = {
      {"max_nodes", {.max_nodes = 2}, [](Sketch& s) { return s.Input("f32[1]") * 2 * 3 * 4; }},
      {"max_rank", {.max_rank = 2}, [](Sketch& s) { return Unsqueeze(s.Input("f32[1,1]"), {0}); }},
      {"max_nesting",
       {.max_nesting = 3},
       [](Sketch& s) { return Nest(s.Input("bool[]"), s.Input("f32[1]"), 4); }},
      {"max_memory_bytes",
       {.max_memory_bytes = 10'000},
       [](Sketch& s) { return Expand(s.Constant("f32[] 1"), s.Integers({3000})); }},
      {"max_memory_bytes",
       {.max_memory_bytes = 10'000},
       [](Sketch& s) { return s.Input("f32[2000]") + 1; }},
      {"max_memory_bytes", {.max_memory_bytes = -1}, [](Sketch& s) { return s.Input("f32[1]"); }},
  };
  for (const Case& c : cases) {
    Sketch tight(c.limits);
    EXPECT_ERROR(BuildAndCreate(tight, c.make(tight)), "RESOURCE_EXHAUSTED", c.field);
    Sketch usual;
    EXPECT_OK(BuildAndCreate(usual, c.make(usual))) << c.field;
  }
}

TEST(Limits, RefuseTerabytesBeforeTouchingThem) {
  const std::function<Expr(Sketch&)> cases[] = {
      [](Sketch& s) { return Expand(s.Constant("f32[] 1"), s.Integers({1 << 20, 1 << 20})); },
      [](Sketch& s) { return s.Input("f32[1048576,1]") * s.Input("f32[1048576]"); },
      [](Sketch& s) { return s.Input("f32[2147483648,2147483648]"); },
      [](Sketch& s) { return s.Emit(op::LayerNorm{}, {s.Input("f32[1,4000000000]")}) * 2; },
      [](Sketch& s) {
        Expr x = s.Constant("f32[1] 1");
        for (int i = 0; i < 40; ++i) x = Concat({x, x}, 0);
        return x;
      },
  };
  const int64_t peak = ProcessStatus("VmHWM");
  for (const auto& make : cases) {
    Sketch s({.max_memory_bytes = 16 << 20});
    EXPECT_ERROR(BuildAndCreate(s, make(s)), "RESOURCE_EXHAUSTED");
  }
  EXPECT_LT(ProcessStatus("VmHWM") - peak, 200'000);
}

TEST(OutOfMemory, UnderTheSystemsCapIsAStatusAndTheSessionGoesOn) {
  if (kEmulated) GTEST_SKIP() << "the emulator ignores the cap";
  if (kSanitized) GTEST_SKIP() << "shadow memory needs the address space";
  EXPECT_TRUE(PassesInChild([] {
    Session session = Start(Doubler("f32[?]"), {.threads = 1});
    ASSERT_OK(session.Feed("x", 1.0F));
    const rlim_t cap = (ProcessStatus("VmSize") << 10) + (1 << 30);
    const rlimit limit = {cap, cap};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    EXPECT_ERROR(Session::Create(Doubler("f32[1000000000]")), "out of memory");
    EXPECT_ERROR(session.Input<float>("x", {1'000'000'000}), "out of memory");
    EXPECT_EQ(Ran(session), Floats{2});
  }));
}

TEST(OutOfMemory, AtAnyOneAllocationIsAStatus) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's malloc cannot be made to fail";
  const std::string path = INFER_DIGITS_MODEL;
  const Tensor x = Random().Uniform({1, 64});
  Session sound = Start(Model::Load(path).value());
  const Floats expected = RanOn(sound, x);
  const auto attempt = [&]() -> absl::StatusOr<Session> {
    INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(path));
    INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model, {.threads = 1}));
    INFER_RETURN_IF_ERROR(session.Feed(0, x));
    INFER_RETURN_IF_ERROR(session.Run());
    return session;
  };
  for (int64_t call = 0;; ++call) {
    const AllocationCounter allocations;
    allocations.FailCall(call);
    const absl::StatusOr<Session> session = attempt();
    if (allocations.count() <= call) {
      allocations.FailCall(-1);
      EXPECT_GT(call, 100);
      break;
    }
    if (session.ok()) {
      ASSERT_EQ(OutputOf(*session), expected) << call;
    } else {
      ASSERT_TRUE(absl::IsResourceExhausted(session.status())) << call << session.status();
    }
  }
}

TEST(Indices, FromTheDataAreChecked) {
  const std::pair<Op, std::vector<const char*>> cases[] = {
      {op::Gather{}, {"f32[3,40]", "i64[2]"}},
      {op::Gather{1}, {"f32[40,3]", "i64[2]"}},
      {op::GatherElements{}, {"f32[3]", "i64[2]"}},
      {op::GatherNd{}, {"f32[3,2]", "i64[2,1]"}},
      {op::ScatterElements{}, {"f32[3]", "i64[2]", "f32[2]"}},
      {op::ScatterNd{}, {"f32[3]", "i64[2,1]", "f32[2]"}},
      {op::RoiAlign{}, {"f32[3,4,4,16]", "f32[2,4]", "i64[2]"}},
  };
  for (const auto& [op, facts] : cases) {
    Sketch s;
    Exprs operands;
    for (const char* fact : facts) operands.push_back(s.Input(fact));
    const Model model = s.Build({s.Emit(op, operands)}).value();
    for (const Backend backend : {Backend::kNative, Backend::kReference}) {
      Session session = Start(model, {.backend = backend});
      std::span<int64_t> indices;
      for (size_t i = 0; i < facts.size(); ++i) {
        if (facts[i][0] == 'i') indices = session.Input<int64_t>(i).value();
        if (facts[i][0] == 'f') std::ranges::fill(session.Input<float>(i).value(), 1);
      }
      for (const int64_t index : {3L, -4L, 1L << 32, INT64_MAX, INT64_MIN, 2L}) {
        indices[1] = index;
        EXPECT_EQ(absl::IsInvalidArgument(session.Run()), index != 2) << op.name() << " " << index;
      }
    }
  }
}

TEST(DeepGraphs, NeedNoDeepStack) {
  const auto body = [](void*) -> void* {
    constexpr int kDepth = kSanitized ? 2000 : 10'000;
    Sketch s;
    Expr x = s.Input("f32[?,1]");
    const Expr one = s.Constant("f32[] 1");
    for (int i = 0; i < kDepth; ++i) x = i % 4 == 0 ? Transpose(x + one, {1, 0}) : x + one;
    Session session = Start(s.Build({x}).value());
    EXPECT_EQ(RanOn(session, F32({2, 1}, {0, 1})), (Floats{kDepth, kDepth + 1}));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSanitized ? 512 << 10 : 128 << 10);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, body, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace infer::test
