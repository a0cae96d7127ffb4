#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "plan/arena_planner.h"
#include "tests/plan/random_open_graph.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/process.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

absl::Status RunOn(Session& session, const std::vector<Tensor>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) INFER_RETURN_IF_ERROR(session.Feed(i, inputs[i]));
  return session.Run();
}

// The reference back end plans each set of shapes exactly. Both must refuse the same sizes.
void CheckOpenGraph(const Graph& graph, Random& random, int& open_graphs) {
  ASSERT_OK_AND_ASSIGN(const Model model, ModelOf(graph));
  ASSERT_OK_AND_ASSIGN(Session exact,
                       Session::Create(model, {.threads = 1, .backend = Backend::kReference}));
  ASSERT_OK_AND_ASSIGN(Session open, Session::Create(model, {.threads = 1}));
  std::vector<std::vector<Tensor>> suited;
  for (int trial = 0; trial < 12; ++trial) {
    const auto size = [&] { return random.Chance(0.1) ? random.Int(0, 1) : random.Int(2, 9); };
    const Shape shape = {size(), size(), 8};
    const Shape other = {random.Chance(0.9) ? shape[0] : size(),
                         random.Chance(0.6) ? shape[1] : size(), 8};
    const std::vector<Tensor> inputs = {random.Uniform(shape), random.Uniform(other)};
    SCOPED_TRACE(ToString(shape) + ToString(other));
    const absl::Status wanted = RunOn(exact, inputs);
    const absl::Status status = RunOn(open, inputs);
    ASSERT_EQ(status.code(), wanted.code()) << status << wanted;
    if (!status.ok()) continue;
    suited.push_back(inputs);
    for (size_t i = 0; i < model.outputs().size(); ++i) {
      // Sums of terms near 1 may cancel.
      ASSERT_TRUE(Close(*open.OutputView(i), *exact.OutputView(i), 1e-4, {1e-4})) << "output " << i;
    }
  }
  open_graphs += suited.size() > 1 && open.exact_plan_reason().empty() ? 1 : 0;
  // An earlier size may now meet a later plan, whose buffers can be larger.
  for (const std::vector<Tensor>& inputs : suited) ASSERT_OK(RunOn(open, inputs));
  const AllocationCounter allocations;
  const bool ok =
      std::ranges::all_of(suited, [&](const auto& inputs) { return RunOn(open, inputs).ok(); });
  if (!kSizingAllocates) {
    EXPECT_EQ(allocations.count(), 0);
  }
  EXPECT_TRUE(ok);
}

TEST(OpenPlans, OfRandomGraphsMatchExactOnes) {
  Random random;
  const int graphs = kSanitized ? 150 : 600;
  int open_graphs = 0;
  for (int index = 0; index < graphs; ++index) {
    const absl::StatusOr<Graph> graph = MakeRandomOpenGraph(random);
    if (!graph.ok()) continue;
    CheckOpenGraph(*graph, random, open_graphs);
    ASSERT_FALSE(HasFailure()) << "graph " << index << "\n" << ToString(*graph);
  }
  EXPECT_GT(open_graphs, graphs / 2);
}

// One step of a decoder, as exporters write it. A head fills the widest vector.
constexpr std::string_view kDecoder =
    R"(in x f32[1,tokens,32]; in past f32[1,2,held,16]; in mask f32[1,all];
  const w f32[32,32] 0.01; const tail i64[2] 2 16; const zero i64[1] 0; const two i64[1] 2;
  const axes i64[2] 1 2; s = Shape x; head = Slice s zero two; split = Concat head tail axis=0;
  p = MatMul x w; r = Reshape p split; q = Transpose r perm=[0,2,1,3]; kept = Concat past q axis=2;
  k = Transpose kept perm=[0,1,3,2]; scores = MatMul q k; m = Unsqueeze mask axes; masked = Add scores m;
  a = Softmax masked; v = MatMul a kept; t = Transpose v perm=[0,2,1,3]; j = Reshape t s;
  z = MatMul j w; y = Add z x; out y; out kept)";

std::vector<Tensor> DecoderInputs(int64_t tokens, int64_t held, int64_t all) {
  Random random;
  return {random.Uniform({1, tokens, 32}), random.Uniform({1, 2, held, 16}),
          random.Uniform({1, all})};
}

TEST(OpenPlans, TakeANewLengthWithNoAllocationAndTheSameBits) {
  const OnnxText text(kDecoder);
  ASSERT_OK_AND_ASSIGN(Session session, text.Start({.threads = 1}));
  ASSERT_OK(RunOn(session, DecoderInputs(50, 90, 140)));
  for (const auto& [tokens, held] : {std::pair(7, 3), {49, 90}, {2, 2}, {3, 80}}) {
    const std::vector<Tensor> inputs = DecoderInputs(tokens, held, tokens + held);
    const AllocationCounter allocations;
    const bool ok = RunOn(session, inputs).ok();
    if (!kSizingAllocates) {
      EXPECT_EQ(allocations.count(), 0) << tokens;
    }
    ASSERT_TRUE(ok);
    ASSERT_OK_AND_ASSIGN(Session fresh, text.Start({.threads = 1}));
    ASSERT_OK(RunOn(fresh, inputs));
    EXPECT_TRUE(Close(*session.OutputView("y"), *fresh.OutputView("y"), 0));
  }
  const Profile profile = session.Profile().value();
  std::string kernels;
  for (const StepProfile& step : profile.steps) kernels += step.kernel + "; ";
  EXPECT_EQ(kernels, "dense; transpose; concat; cache attention; dense; ");
  EXPECT_ERROR(RunOn(session, DecoderInputs(3, 4, 8)), "Add 'masked'", "do not broadcast");
  EXPECT_EQ(session.exact_plan_reason(), "");
}

TEST(OpenPlans, SayWhyAGraphHasNone) {
  const auto reason = [](std::string_view graph, const SessionOptions& options = {}) {
    Session session = OnnxText(graph).Start(options).value();
    EXPECT_OK(RunOn(session, {Random().Uniform({2, 2, 5, 5})}));
    return std::string(session.exact_plan_reason());
  };
  EXPECT_EQ(reason("in x f32[n,2,5,5]; const w f32[2,2,3,3] 1; y = Conv x w; out y"),
            "Conv 'y': images are faster with a plan for each shape");
  EXPECT_EQ(reason("in x f32[n,2,5,5]; y = Det x; out y"),
            "Det 'y': Determinant needs exact shapes");
  EXPECT_EQ(reason("in x f32[n,2,5,5]; y = Neg x; out y"), "");
  EXPECT_NE(reason("in x f32[n,2,5,5]; y = Neg x; out y", {.backend = Backend::kReference}), "");
}

TEST(OpenPlans, AreNotMadeWhereAnAxisFollowsFromSizesInReals) {
  for (const char* last : {"y = ReduceSum x axis keepdims=0", "y = CumSum x axis"}) {
    const OnnxText text(
        Cat("in x f32[n]; const big f32[] 400; s = Shape x; r = Cast s to=1; q = Div r big; axis = "
            "Cast q to=7; ",
            last, "; out y"));
    ASSERT_OK_AND_ASSIGN(Session session, text.Start());
    for (const int64_t n : {2, 3, 5}) {
      ASSERT_OK(RunOn(session, {F32({n}, std::vector<double>(n, 1))}));
      EXPECT_EQ(session.Output<float>("y")->back(), n);
    }
    EXPECT_NE(session.exact_plan_reason(), "");
  }
}

TEST(OpenPlans, YieldToExactOnesNearTheMemoryLimit) {
  // Only an exact plan has both halves written into the Concat.
  const OnnxText text(
      "in x f32[n]; a = Neg x; b = Abs x; c = Concat a b axis=0; y = ReduceMax c; out y");
  ASSERT_OK_AND_ASSIGN(Session session,
                       text.Start({.threads = 1}, {.limits = {.max_memory_bytes = 1 << 20}}));
  for (const int64_t n : {4, 9, 70'000, 11}) {
    ASSERT_OK(RunOn(session, {F32({n}, std::vector<double>(n, -2))}));
    EXPECT_EQ(session.Output<float>("y")->front(), 2);
  }
}

TEST(ArenaStack, KeepsBuffersApartAtAnySizes) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Lifetime> buffers(random.Int(0, 30));
    for (Lifetime& buffer : buffers) {
      buffer = {random.Int(0, 1000), static_cast<int>(random.Int(0, 20))};
      buffer.last = buffer.first + static_cast<int>(random.Int(0, 6));
    }
    ArenaLayout layout = PlanArena(buffers);
    const int64_t best_fit = layout.bytes;
    const ArenaStack stack(buffers, layout);
    stack.Place(buffers, layout);
    ASSERT_LE(layout.bytes, best_fit);
    for (Lifetime& buffer : buffers) buffer.bytes = random.Int(1, 5000);
    stack.Place(buffers, layout);
    ASSERT_FALSE(HasOverlap(buffers, layout));
  }
}

}  // namespace
}  // namespace infer::test
