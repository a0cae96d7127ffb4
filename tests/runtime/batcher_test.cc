#include <future>
#include <thread>

#include "ops/reduction/normalization.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

using Answer = absl::StatusOr<std::vector<Tensor>>;
constexpr std::chrono::hours kForEver(1);

// Sends a request from a thread of its own, and returns once the batcher has it.
std::future<Answer> Send(Batcher& batcher, const std::vector<Tensor>& inputs) {
  const auto seen = [&] {
    const BatcherStats stats = batcher.stats();
    return stats.requests + stats.waiting;
  };
  const int64_t before = seen();
  std::future<Answer> answer = std::async(std::launch::async, [&batcher, inputs] {
    std::vector<TensorView> views;
    for (const Tensor& input : inputs) views.push_back(input.view());
    return batcher.Run(views);
  });
  EXPECT_TRUE(Eventually([&] { return seen() > before; }));
  return answer;
}

void ExpectAnswer(const Answer& answer, const Tensor& expected) {
  ASSERT_OK(answer);
  EXPECT_TRUE(Close(answer->front().view(), expected.view()));
}

TEST(Batcher, JoinsOnlyRequestsWhoseOtherDimensionsMatch) {
  Batcher batcher = Batcher::Create(Lookup(), {.max_batch = 3, .max_wait = kForEver}).value();
  auto first = Send(batcher, {I64({1, 2}, {0, 1})});
  auto other = Send(batcher, {I64({2, 1}, {2, 0})});
  auto second = Send(batcher, {I64({2, 2}, {2, 2, 1, 0})});
  const Answer kept = first.get();
  ExpectAnswer(second.get(), F32({2, 2}, {30, 30, 20, 10}));
  EXPECT_EQ(batcher.stats().waiting, 1);
  ExpectAnswer(batcher.Run({I64({1, 1}, {1}).view()}), F32({1, 1}, {20}));
  ExpectAnswer(other.get(), F32({2, 1}, {30, 10}));
  EXPECT_EQ(batcher.stats().batches, 2);
  batcher = Batcher::Create(Lookup()).value();
  ExpectAnswer(kept, F32({1, 2}, {10, 20}));
}

TEST(Batcher, RunsALoneRequestAfterTheLongestWait) {
  constexpr std::chrono::milliseconds kWait(20);
  Batcher batcher = Batcher::Create(Lookup(), {.max_wait = kWait}).value();
  const auto start = std::chrono::steady_clock::now();
  ExpectAnswer(batcher.Run({I64({1, 1}, {2}).view()}), F32({1, 1}, {30}));
  EXPECT_GE(std::chrono::steady_clock::now() - start, kWait);
}

TEST(Batcher, RunsTogetherWhatTheCallerGathered) {
  Batcher batcher = Batcher::Create(Lookup(), {.max_batch = 3, .max_wait = kForEver}).value();
  const Tensor inputs[] = {I64({2, 1}, {0, 1}), I64({1, 2}, {2, 2}), I64({2, 1}, {1, 1}),
                           I64({1, 1}, {9}), F32({1, 1}, {0})};
  std::vector<TensorView> views;
  for (const Tensor& input : inputs) views.push_back(input.view());
  std::vector<absl::Span<const TensorView>> requests;
  for (const TensorView& view : views) requests.emplace_back(&view, 1);
  ASSERT_OK_AND_ASSIGN(const std::vector<Answer> answers, batcher.RunTogether(requests));
  ExpectAnswer(answers[0], F32({2, 1}, {10, 20}));
  ExpectAnswer(answers[1], F32({1, 2}, {30, 30}));
  ExpectAnswer(answers[2], F32({2, 1}, {20, 20}));
  EXPECT_ERROR(answers[3], "out of range");
  EXPECT_ERROR(answers[4], "i64");
  EXPECT_EQ(batcher.stats().batches, 3);
  const std::atomic<bool> cancelled = true;
  EXPECT_ERROR(batcher.RunTogether(requests, {.cancelled = &cancelled})->front(), "CANCELLED");
}

TEST(Batcher, FailsABadRequestAlone) {
  Batcher batcher = Batcher::Create(Lookup(), {.max_batch = 5, .max_wait = kForEver}).value();
  const Tensor good = I64({1, 1}, {0});
  EXPECT_ERROR(batcher.Run({}), "1 inputs");
  EXPECT_ERROR(batcher.Run({F32({1, 1}, {0}).view()}), "i64");
  EXPECT_ERROR(batcher.Run({I64({1}, {0}).view()}), "[?,?]");
  EXPECT_ERROR(batcher.Run({I64({0, 1}, {}).view()}), "at least one");
  EXPECT_ERROR(batcher.Run({I64({6, 0}, {}).view()}), "max_batch");
  EXPECT_ERROR(batcher.Run({{good.type(), good.shape(), nullptr, 1}}), "not 0");
  std::vector<std::future<Answer>> answers;
  for (const int index : {0, 1, 9, 2, 0}) answers.push_back(Send(batcher, {I64({1, 1}, {index})}));
  EXPECT_ERROR(answers[2].get(), "out of range");
  for (const auto& [at, value] : {std::pair(0, 10.0), {1, 20}, {3, 30}, {4, 10}}) {
    ExpectAnswer(answers[at].get(), F32({1, 1}, {value}));
  }
}

TEST(Batcher, RefusesWhenFullHonoursDeadlinesAndAnswersEveryoneAtShutdown) {
  Sketch s;  // As Counter, but made-up rows give the same result in any company.
  const Expr trips = Reduce(op::ReduceKind::kMax, s.Input("i64[?]"), {0}, false);
  const auto body = [](const Exprs& v) { return Exprs{v[0] + 0.0}; };
  const Model model = s.Build(Sketch::Loop(trips, {s.Input("f32[?]")}, body)).value();
  Batcher batcher = Batcher::Create(model, {.max_batch = 1, .max_queue = 2}).value();
  const std::vector<Tensor> endless = {I64({1}, {kEndless}), F32({1}, {0})};
  const TensorView views[] = {endless[0].view(), endless[1].view()};
  const auto soon = [] { return std::chrono::steady_clock::now() + std::chrono::milliseconds(5); };
  EXPECT_ERROR(batcher.Run(views, soon()), "DEADLINE_EXCEEDED");
  std::vector<std::future<Answer>> answers;
  answers.push_back(Send(batcher, endless));
  EXPECT_ERROR(batcher.Run(views, soon()), "DEADLINE_EXCEEDED", "in the queue");
  answers.push_back(Send(batcher, endless));
  answers.push_back(Send(batcher, endless));
  EXPECT_ERROR(batcher.Run(views), "RESOURCE_EXHAUSTED", "max_queue");
  EXPECT_EQ(batcher.stats().refused, 1);
  batcher.Shutdown();
  for (std::future<Answer>& answer : answers) EXPECT_ERROR(answer.get(), "CANCELLED");
  EXPECT_ERROR(batcher.Run(views), "CANCELLED");
}

TEST(Batcher, RefusesAModelWithNoFreeBatchAxisOrWhoseRowsMix) {
  EXPECT_ERROR(Batcher::Create(Doubler("f32[1,?]")), "input 'x' is [1,?]");
  EXPECT_ERROR(Batcher::Create(Doubler("f32[]")), "input 'x' is []");
  const std::pair<Expr (*)(Expr), const char*> cases[] = {
      {[](Expr x) { return Transpose(x, {1, 0}); }, "output 'y' is [4,?]"},
      {[](Expr x) { return Concat({x, x}, 0); }, "[4,4] for 2 rows"},
      {[](Expr x) { return Emit(x.builder(), op::Softmax{0}, {x}); },
       "changes with the other rows"},
  };
  for (const auto& [make, message] : cases) {
    Sketch s;
    EXPECT_ERROR(Batcher::Create(s.Build({make(s.Input("f32[?,4]"))}).value()), message);
  }
  EXPECT_ERROR(Batcher::Create(Lookup(), {.max_batch = 0}), "max_batch is 0");
  EXPECT_ERROR(Batcher::Create(Lookup(), {.max_wait = -kForEver}), "max_wait");
  EXPECT_ERROR(Batcher::Create(Lookup(), {.session = {.realtime = true}}), "realtime");
}

TEST(Batcher, RunsRequestsAloneIfRealRowsMixWhereNoneCouldBeMadeUp) {
  Sketch s;
  const Expr x = s.Input("f32[?,1]");
  // Made-up indices of 1 lie outside it, and there are some among eight.
  const Expr picked = Gather(s.Constant(F32({1}, {1})), s.Input("i64[?,?]"));
  Batcher batcher =
      Batcher::Create(s.Build({Emit(x.builder(), op::Softmax{0}, {x}), picked}).value()).value();
  const Tensor id = I64({1, 1}, {0});
  const Tensor values[] = {F32({1, 1}, {1}), F32({1, 1}, {3})};
  const TensorView views[2][2] = {{values[0].view(), id.view()}, {values[1].view(), id.view()}};
  for (int batch = 0; batch < 2; ++batch) {
    ASSERT_OK_AND_ASSIGN(const auto answers, batcher.RunTogether({views[0], views[1]}));
    for (const Answer& answer : answers) ExpectAnswer(answer, F32({1, 1}, {1}));
  }
}

TEST(Batcher, GivesEachOfManyCallersItsOwnRows) {
  const BatcherOptions options = {.max_batch = 4, .max_wait = std::chrono::microseconds(100)};
  Batcher batcher = Batcher::Create(Doubler("f32[?,?]"), options).value();
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&batcher, caller] {
      for (int turn = 0; turn < 40; ++turn) {
        const Shape shape = {1 + turn % 3, 1 + caller % 2};
        const double value = caller * 100 + turn;
        ExpectAnswer(batcher.Run({F32(shape, std::vector(Count(shape), value)).view()}),
                     F32(shape, std::vector(Count(shape), 2 * value)));
      }
    });
  }
  callers.clear();
  EXPECT_EQ(batcher.stats().requests, 320);
}

}  // namespace
}  // namespace infer::test
