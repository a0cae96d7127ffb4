#include <cstdlib>

#include "infer/session.h"
#include "passes/rewriter.h"
#include "plan/evaluate.h"
#include "platform/cpu.h"
#include "tests/passes/random_graph.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/guarded_buffer.h"
#include "tests/support/process.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

// The model may leave open any of the first input's dimensions, or even its rank.
absl::StatusOr<Model> LoadLoosely(const Graph& graph, Random& random) {
  std::vector<Fact> inputs;
  for (const ValueId id : graph.inputs) inputs.push_back(graph.values[id]);
  const double openness = random.Pick({0.0, 0.0, 0.3, 1.0});
  for (int64_t& dim : inputs[0].shape) dim = random.Chance(openness) ? kUnknownDim : dim;
  if (random.Chance(0.05)) inputs[0] = Fact::Unranked(ElementType::kF32);
  BuildContext context = FoldingContext();
  INFER_ASSIGN_OR_RETURN(Graph loose, Rewriter::Specialize(graph, inputs, {}, context));
  return ModelOf(std::move(loose));
}

void CheckGraph(const Graph& graph, Random& random) {
  std::vector<Tensor> inputs;
  SessionOptions options = {.threads = 1, .shapes = {ShapeSet()}};
  for (const ValueId id : graph.inputs) {
    options.shapes[0].push_back({inputs.size(), graph.values[id].shape});
    inputs.push_back(random.Uniform(graph.values[id].shape));
  }
  ASSERT_OK_AND_ASSIGN(const Model model, LoadLoosely(graph, random));
  options.reorder_arithmetic = random.Chance(0.8);
  ASSERT_OK_AND_ASSIGN(
      const std::vector<Reckoned> expected,
      Reckon(graph, inputs, options.reorder_arithmetic ? Sums::kWinograd : Sums::kDirect));
  // Winograd's transforms may multiply the error of a direct sum by almost 4.
  const double tolerance = options.reorder_arithmetic ? 4e-5 : 1e-5;

  ASSERT_OK_AND_ASSIGN(Session fed, Session::Create(model, options));
  options.threads = 3;
  ASSERT_OK_AND_ASSIGN(Session bound, Session::Create(model, options));
  const auto side = random.Pick({GuardedBuffer::Side::kEnd, GuardedBuffer::Side::kStart});
  std::vector<GuardedBuffer> memory;
  for (size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_OK(fed.Feed(i, inputs[i]));
    const std::span<float> copy = memory.emplace_back(inputs[i].bytes(), side).As<float>();
    std::ranges::copy(inputs[i].values<float>(), copy.begin());
    ASSERT_OK(bound.Bind(i, copy, inputs[i].shape()));
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_OK(
        bound.BindOutput(i, memory.emplace_back(expected[i].value.bytes(), side).As<float>()));
  }

  // The second Run shows an input or a constant that the first one overwrote.
  const AllocationCounter allocations;
  const absl::Status statuses[] = {fed.Run(), bound.Run(2)};
  EXPECT_EQ(allocations.count(), 0);
  for (const absl::Status& status : statuses) ASSERT_OK(status);
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_TRUE(expected[i].Admits(*fed.OutputView(i), tolerance)) << "output " << i;
    ASSERT_TRUE(std::ranges::equal(*fed.Output<float>(i), *bound.Output<float>(i)))
        << "output " << i << " depends on the threads";
  }
}

// Other values of INFER_TEST_SEED give other graphs.
void CheckFamily(GraphFamily family, int graphs) {
  Random random;
  const std::span<const Isa> isas = ArchitectureIsas();
  for (int index = 0; index < (kSanitized ? graphs / 4 : graphs); ++index) {
    const Isa isa = index % 2 == 0 ? isas.back() : isas[random.Int(0, std::ssize(isas) - 1)];
    setenv("INFER_MAX_ISA", std::string(NameOf(isa)).c_str(), 1);
    ASSERT_OK_AND_ASSIGN(const Graph graph, MakeRandomGraph(family, random));
    CheckGraph(graph, random);
    unsetenv("INFER_MAX_ISA");
    ASSERT_FALSE(testing::Test::HasFailure())
        << "graph " << index << ", capped at " << NameOf(isa) << "\n"
        << ToString(graph);
  }
}

TEST(RandomGraphs, OfConvolutionsAndPoolsMatchTheReference) {
  CheckFamily(GraphFamily::kImage, 160);
}
TEST(RandomGraphs, OfDenseLayersMatchTheReference) { CheckFamily(GraphFamily::kDense, 120); }
TEST(RandomGraphs, OfAttentionMatchTheReference) { CheckFamily(GraphFamily::kAttention, 60); }
TEST(RandomGraphs, OfViewsAndBroadcastsMatchTheReference) {
  CheckFamily(GraphFamily::kTangle, 600);
}

}  // namespace
}  // namespace infer::test
