#include <memory>
#include <vector>

#include "infer/infer.h"
#include "kernels/weight_store.h"
#include "plan/kernel_chooser.h"
#include "tests/passes/random_graph.h"
#include "tests/support/layer_model.h"
#include "tests/support/plan_audit.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

void AuditFamily(GraphFamily family, int graphs, PlanCensus& census) {
  Random random;
  for (int index = 0; index < graphs; ++index) {
    ASSERT_OK_AND_ASSIGN(const Graph graph, MakeRandomGraph(family, random));
    std::vector<Tensor> inputs;
    for (const ValueId id : graph.inputs) inputs.push_back(random.Uniform(graph.values[id].shape));
    ASSERT_OK_AND_ASSIGN(const Model model, ModelOf(graph));
    ASSERT_OK(AuditPlans(model, {.threads = random.Pick({1, 3})}, inputs, census))
        << "graph " << index;
  }
}

TEST(RealPlans, OfRandomNetworksHaveNoOverlap) {
  PlanCensus census;
  AuditFamily(GraphFamily::kImage, 150, census);
  AuditFamily(GraphFamily::kDense, 60, census);
  AuditFamily(GraphFamily::kAttention, 30, census);
  EXPECT_GT(census.in_place, 0);
  EXPECT_GT(census.concat_columns, 0);
  EXPECT_GT(census.chains, 0);
  EXPECT_GT(census.workspaces, 0);
  EXPECT_GT(census.scratches, 0);
}

TEST(RealPlans, OfRandomViewsAndJoinsHaveNoOverlap) {
  PlanCensus census;
  AuditFamily(GraphFamily::kTangle, 600, census);
  EXPECT_GT(census.views, 100);
  EXPECT_GT(census.in_place, 100);
  EXPECT_GT(census.concat_slices, 20);
}

TEST(RealPlans, HaveNoOverlapOnAnyBackEnd) {
  Random random;
  const Tensor x = random.Uniform({2, 20, 18, 3});
  ASSERT_OK_AND_ASSIGN(const Model model, MakeLayerModel(random, x.shape()));
  for (const Backend backend : BuiltInBackends()) {
    PlanCensus census;
    EXPECT_OK(AuditPlans(model, {.threads = 2, .backend = backend}, {x}, census));
    EXPECT_EQ(census.plans, 1);
  }
}

// The audit is told that the last step reads another value than the plan was made for.
TEST(PlanAudit, SeesAValueThatIsOverwrittenBeforeItsLastRead) {
  Sketch s;
  const Expr x = s.Input("f32[4,4]");
  const Expr w = s.Input("f32[4,4]");
  ASSERT_OK_AND_ASSIGN(const Graph graph,
                       s.Finish({MatMul(MatMul(MatMul(MatMul(x, w), w), w), w)}));
  Random random;
  const std::vector<Tensor> inputs = {random.Uniform({4, 4}), random.Uniform({4, 4})};
  const auto audit = [&](int writer) {
    WeightStore store;
    Target target = {KernelChooser::Create({}).value(), &store};
    Placement placement;
    std::vector<StepValues>& values = placement.steps;
    const std::unique_ptr<Plan> plan = Lower(graph, target, {}, &placement).value();
    values[3].inputs[0] = values[writer].outputs[0];
    PlanCensus census;
    return AuditPlan(graph, *plan, values, 1, inputs, census);
  };
  EXPECT_OK(audit(2));
  EXPECT_ERROR(audit(1), "read where it was not written");
  EXPECT_ERROR(audit(0), "overlap");
}

}  // namespace
}  // namespace infer::test
