// Each model is one long step, on one thread. A Run that looked at its deadline only
// between steps or chunks would finish it, and succeed.

#include <atomic>
#include <chrono>
#include <thread>

#include "tests/runtime/sample_models.h"
#include "tests/support/onnx_text.h"

namespace infer::test {
namespace {

struct LongStep {
  const char* name;
  const char* text;
};

constexpr LongStep kLongSteps[] = {
    {"Product", "in a f32[100,2048]; in b f32[2048,8192]; y = MatMul a b; out y"},
    {"Dot", "in a f32[1,20000000]; in b f32[20000000,1]; y = MatMul a b; out y"},
    {"Softmax", "in a f32[1,8000000]; y = Softmax a; out y"},
    {"Determinant", "in a f32[2000,2000]; y = Det a; out y"},
    {"Sort", "in a f32[4000000]; const k i64[1] 4000000; y,i = TopK a k; out y"},
    {"Fourier", "in a f32[1,1000003,2]; y = DFT a; out y"},
    {"Sequence",
     "in x f32[4000,1,8]; in w f32[1,1024,8]; in r f32[1,1024,256];"
     "y = LSTM x w r hidden_size=256; out y"},
    {"Suppression",
     "in b f32[1,40000,4]; in s f32[1,1,40000]; const n i64[1] 40000;"
     "const t f32[1] 1; y = NonMaxSuppression b s n t; out y"},
    {"Pool", "in x f32[1,1,1500,1500]; y = MaxPool x kernel_shape=[60,60]; out y"},
};

using Stopping = testing::TestWithParam<LongStep>;

TEST_P(Stopping, ADeadlineIsNoticedInsideTheStep) {
  ASSERT_OK_AND_ASSIGN(Session session, OnnxText(GetParam().text).Start({.threads = 1}));
  Random random;
  for (const PortInfo& input : session.model().inputs()) {
    ASSERT_OK(session.Feed(input.name, random.Uniform(*input.shape)));
  }
  for (int run = 0; run < 2; ++run) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
    EXPECT_ERROR(session.Run({.deadline = deadline}), "DEADLINE_EXCEEDED");
  }
}

TEST(CallersFlag, StopsTheRunWhetherSetBeforeOrDuringIt) {
  Session session = Start(Counter());
  ASSERT_OK(session.Feed(0, F32({1}, {0})));
  ASSERT_OK(session.Feed(1, I64({1}, {kEndless})));
  std::atomic<bool> cancelled = false;
  const std::jthread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    cancelled = true;
  });
  for (int run = 0; run < 2; ++run)
    EXPECT_ERROR(session.Run({.cancelled = &cancelled}), "CANCELLED");
  ASSERT_OK(session.Feed(1, I64({1}, {3})));
  EXPECT_EQ(Ran(session), Floats{3});
}

INSTANTIATE_TEST_SUITE_P(Each, Stopping, testing::ValuesIn(kLongSteps),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace infer::test
