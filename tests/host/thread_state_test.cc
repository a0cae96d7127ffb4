// What the host has done to the thread that calls: traps, rounding, cancellation, a small stack.

#include <pthread.h>

#include <cfenv>
#include <functional>

#include "tests/runtime/sample_models.h"
#include "tests/support/onnx_text.h"
#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

// Gives what the thread ended with.
void* OnThread(size_t stack_bytes, std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  EXPECT_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, &result);
  pthread_attr_destroy(&attributes);
  return result;
}

// Constants fold at load, and the rest when the open dimension is known.
constexpr char kDivisions[] =
    "in x f32[?]; const a f32[3] 1 1 0; const b f32[3] 3 0 0; q = Div a b;"
    "n = Shape x; m = Cast n to=1; r = Div a m; s = Div r b; y = Concat q r s x axis=0; out y";

std::string DivisionBits() {
  const Tensor x = F32({3}, {1, 2, 3});
  Session session = OnnxText(kDivisions).Start().value();
  const Floats y = RanOn(session, x);
  EXPECT_OK(session.Profile());
  return {reinterpret_cast<const char*>(y.data()), y.size() * sizeof(float)};
}

TEST(HostThread, ItsRoundingAndTrapsChangeNothingAndStayAsTheyWere) {
  const std::string usual = DivisionBits();
  for (const int rounding : {FE_DOWNWARD, FE_UPWARD}) {
    EXPECT_TRUE(PassesInChild([&] {
      std::fesetround(rounding);
      feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
      const int traps = fegetexcept();
      EXPECT_EQ(DivisionBits(), usual);
      GraphBuilder graph;
      graph.Output("y", graph.Constant(F32({1}, {1})) / 0.0);
      EXPECT_OK(graph.Build());
      EXPECT_EQ(std::fegetround(), rounding);
      EXPECT_EQ(fegetexcept(), traps);
    }));
  }
}

TEST(HostThread, CancellationWaitsUntilTheHostsOwnCode) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer loses track of a stack that is unwound by force";
  const TempFolder folder;
  const std::string path =
      folder.Write("model.onnx", OnnxText("in x f32[?]; y = Add x x; out y").bytes);
  const SessionOptions options = {.threads = 2, .tune = true, .tuning_cache = folder / "cache"};
  const std::vector<float> x(1 << 20, 1);
  bool ran = false;
  void* const end = OnThread(1 << 20, [&] {
    pthread_cancel(pthread_self());
    {
      absl::StatusOr<Session> session = Session::Create(Model::Load(path).value(), options);
      ran = Model::Summarize(path).ok() && GetSystemInfo().threads > 0 &&
            session.value().Feed(0, x).ok() && session->Run().ok();
    }
    pthread_testcancel();
  });
  EXPECT_TRUE(ran);
  EXPECT_EQ(end, PTHREAD_CANCELED);
}

TEST(HostThread, ASmallStackDoesForTheDeepestNesting) {
  std::string body = "y0 = Neg x; out y0";
  for (int depth = 1; depth < Limits().max_nesting; ++depth) {
    body = Cat("y", depth, " = If c then_branch={ ", body, " } else_branch={ z", depth,
               " = Abs x; out z", depth, " }; out y", depth);
  }
  const OnnxText text("in x f32[?] ; in c bool[];" + body);
  const size_t stack = std::max<size_t>(PTHREAD_STACK_MIN, kSanitized ? 256 << 10 : 64 << 10);
  OnThread(stack, [&] {
    ASSERT_OK_AND_ASSIGN(Session session, text.Start());
    ASSERT_OK(session.Feed("c", *Tensor::Scalar(true)));
    EXPECT_EQ(RanOn(session, F32({1}, {2})), Floats{-2});
  });
}

}  // namespace
}  // namespace infer::test
